import numpy as np
import pytest
import torch
from PIL import Image

COLOURS = {"red": (230, 30, 30), "blue": (30, 30, 230)}


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """On such small batches, threads mostly wait for each other."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    """A YOLO dataset of red and blue boxes on dark noise, with train and val."""
    root, random = tmp_path_factory.mktemp("squares"), np.random.default_rng(0)
    for split, count in (("train", 16), ("val", 4)):
        for kind in ("images", "labels"):
            (root / kind / split).mkdir(parents=True)
        for number in range(count):
            pixels, rows = random.integers(0, 40, (96, 128, 3), dtype=np.uint8), []
            for column in range(3):
                label, (width, height) = random.integers(2), random.integers(12, 28, 2)
                left, top = 42 * column + random.integers(12), random.integers(64)
                pixels[top : top + height, left : left + width] = list(COLOURS.values())[label]
                box = np.array([left + width / 2, top + height / 2, width, height]) / (
                    (128, 96) * 2
                )
                rows.append(" ".join(map(str, [label, *box])))
            Image.fromarray(pixels).save(root / "images" / split / f"{number}.png")
            (root / "labels" / split / f"{number}.txt").write_text("\n".join(rows))
    (root / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [red, blue]\n")
    return root

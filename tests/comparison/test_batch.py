import csv
import errno
import json
import zipfile

import numpy as np
import pytest
from PIL import Image

from tests.stand_ins import CLASSES, BlockDetector, blocks
from uavdemo import InputError, read_image
from uavdemo.comparison.batch import WORKERS, BatchRun, Options, Workload
from uavdemo.comparison.writers import WRITERS
from uavdemo.data.dataset import Dataset, make_detections
from uavdemo.data.predictions import read_predictions
from uavdemo.data.sources import find_sources
from uavdemo.data.video import VideoWriter, read_frames
from uavdemo.metrics.class_names import ClassMap

CAR, TINY_CAR, VAN = (
    (40, 60, 80, 90, 0, 0.9),
    (120, 60, 126, 66, 0, 0.8),
    (160, 40, 200, 80, 1, 0.6),
)


def two_models():
    return [BlockDetector("blunt", least=10, cars_only=True), BlockDetector("sharp")]


def save(path, *objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(blocks(320, 200, *objects)).save(path, "PNG")
    return path


def save_video(path, frames):
    writer = VideoWriter(path, 10)
    for number in range(frames):
        writer.write(blocks(320, 200, CAR, *[VAN][: number % 2]), number / 10)
    writer.close()
    return path


def run_batch(paths, detectors, out, *formats):
    batch = BatchRun(detectors, out, Options(formats))
    for _ in batch.run(find_sources(paths)):
        pass
    return batch.outcomes


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_format_states_each_models_own_input_size(tmp_path):
    models = [BlockDetector("a", input_size=640), BlockDetector("b")]
    run_batch([save(tmp_path / "p.png", CAR)], models, tmp_path / "out", *WRITERS)
    for name, size in (("a", "640 px"), ("b", "1024 px")):
        out = tmp_path / "out" / name
        rows = json.loads((out / "coco/predictions.json").read_text())
        for file in ("csv/predictions.csv", "yolo/input_sizes.csv", "visdrone/input_sizes.csv"):
            rows += table(out / file)
        assert [row["input_size"] for row in rows] == [size] * 4


def test_a_second_run_keeps_the_input_sizes_of_the_files_that_it_leaves(tmp_path):
    first, second = (save(tmp_path / name, CAR) for name in ("a.png", "=b.png"))
    run_batch([first, second], [BlockDetector(input_size=640)], tmp_path / "out", "yolo")
    run_batch([second], [BlockDetector()], tmp_path / "out", "yolo")
    sizes = [(row["file"], row["input_size"]) for row in table(tmp_path / "out/input_sizes.csv")]
    assert sizes == [("'=b.png", "1024 px"), ("a.png", "640 px")]


@pytest.mark.parametrize("kind", ["coco", "yolo", "visdrone", "csv"])
def test_results_read_back_as_they_were_found_even_for_namesakes(tmp_path, kind):
    scenes = {"day1/a.png": [CAR], "day2/a.png": [VAN, TINY_CAR], "b.png": [VAN], "b.jpg": [CAR]}
    scenes |= {"=1+1 航拍.png": [TINY_CAR], "nothing.png": []}
    detector = BlockDetector()
    paths = [save(tmp_path / "in" / name, *objects) for name, objects in scenes.items()]
    found = {path: detector(read_image(path)) for path in paths}
    run_batch([tmp_path / "in"], [detector], tmp_path / "out", kind)
    read = read_predictions(tmp_path / "out", Dataset("d", "test", CLASSES, found)).detections
    for path in paths[:-1]:
        np.testing.assert_allclose(read[path].xyxy, found[path].xyxy, atol=1e-3)
        np.testing.assert_allclose(read[path].confidence, found[path].confidence, atol=1e-6)
        assert read[path]["class_name"].tolist() == found[path]["class_name"].tolist()


def test_two_models_give_a_sheet_counts_and_differences(tmp_path):
    run_batch(
        [save(tmp_path / "@a.png", CAR, TINY_CAR, VAN)], two_models(), out := tmp_path / "out"
    )
    assert read_image(out / "@a.compare.jpg").shape[1] == 640
    counts = [
        (row["model"], row["objects"], row["car"], row["van"]) for row in table(out / "counts.csv")
    ]
    assert counts == [("blunt", "2", "2", "0"), ("sharp", "3", "2", "1")]
    only, disputed = table(out / "differences.csv")
    assert (disputed["blunt class"], disputed["sharp class"]) == ("car", "van")
    assert (only["file"], only["difference"], only["x1"]) == ("'@a.png", "only sharp", "120.0")


def test_a_submission_is_one_flat_zip_of_each_pictures_best_500_in_visdrones_numbers(tmp_path):
    grid = [(x, y) for x in range(0, 320, 8) for y in range(0, 200, 8)]
    crowd = [(x, y, x + 5, y + 5, 1, 0.3 + 0.5 * (y < 40)) for x, y in grid]
    paths = [save(tmp_path / "in/day/crowd.png", *crowd), save(tmp_path / "in/empty.png")]
    batch = BatchRun([BlockDetector()], tmp_path / "out", Options(["submission"], conf=0.9))
    list(batch.run(find_sources([tmp_path / "in"])))
    with zipfile.ZipFile(tmp_path / "out/submission.zip") as archive:
        assert archive.namelist() == ["crowd.txt", "empty.txt"] and not archive.read("empty.txt")
        rows = np.loadtxt(archive.open("crowd.txt"), delimiter=",")
    assert rows.shape == (500, 8) and set(rows[:, 5]) == {5} and (rows[:, 4] > 0.7).sum() == 200
    with pytest.raises(InputError, match="by its name alone"):
        twins = [paths[0], save(tmp_path / "crowd.png")]
        run_batch(twins, [BlockDetector()], tmp_path / "out", "submission")


def test_a_comparisons_rules_cost_a_submission_no_class_and_a_lost_one_is_named(tmp_path):
    model = BlockDetector()
    model.classes = [*CLASSES, "boat"]
    merged = ClassMap.parse(["vehicle = car + van"], CLASSES)
    batch = BatchRun([model], tmp_path / "out", Options(["submission"], class_map=merged))
    list(batch.run(find_sources([save(tmp_path / "a.png", CAR, VAN)])))
    with zipfile.ZipFile(tmp_path / "out/submission.zip") as archive:
        assert np.loadtxt(archive.open("a.txt"), delimiter=",")[:, 5].tolist() == [4, 5]
    assert "submission lacks boat" in batch.notes[0]


def test_each_model_is_drawn_alone_at_full_size_even_under_one_name(tmp_path):
    twins = [BlockDetector("../twin"), BlockDetector("../twin", least=10)]
    run_batch([save(tmp_path / "a.png", CAR, TINY_CAR)], twins, out := tmp_path / "out", "image")
    left, right = (read_image(out / f"_twin{number}/a.boxes.jpg") for number in ("", " (2)"))
    assert left.shape == right.shape == (200, 320, 3)
    above_car, above_tiny_car = np.s_[59, 45:75, 0], np.s_[59, 120:126, 0]
    assert min(left[above_car].min(), right[above_car].min(), left[above_tiny_car].min()) > 180
    assert right[above_tiny_car].max() < 60


def test_a_bad_file_is_reported_and_the_rest_go_on(tmp_path):
    for name in ("b.jpg", "c.mp4"):
        (tmp_path / name).write_text("nothing to see")
    paths = [save(tmp_path / "a.png", CAR), tmp_path / "b.jpg", tmp_path / "c.mp4"]
    paths += [tmp_path / "gone.jpg", save(tmp_path / "d.png", VAN)]
    outcomes = run_batch(paths, [BlockDetector()], tmp_path / "out", "csv")
    assert [bool(outcome.error) for outcome in outcomes] == [False, True, True, True, False]
    assert [row["file"] for row in table(tmp_path / "out/predictions.csv")] == ["a.png", "d.png"]


def test_a_picture_that_a_model_fails_on_costs_only_that_picture(tmp_path):
    class Frail(BlockDetector):
        def detect(self, image, conf, long_side):
            if image[..., 1].any():
                raise KeyError("layer")
            return super().detect(image, conf, long_side)

    paths = [save(tmp_path / "a.png", VAN), save(tmp_path / "b.png", CAR)]
    failed, done = run_batch(paths, [Frail()], tmp_path / "out", "csv")
    assert failed.error == "a.png: a model failed on it (KeyError: 'layer')"
    assert done.detections == {"sharp": 1}


def test_a_video_gives_a_side_by_side_video_and_counts_over_time(tmp_path):
    clip = save_video(tmp_path / "clip.mp4", 6)
    work = Workload.of(find_sources([clip]))
    assert (work.shots, work.shapes, work.longest_video) == (6, {(320, 200): 6}, pytest.approx(0.6))
    [outcome] = run_batch([clip], two_models(), out := tmp_path / "out", "yolo")
    assert [frame.image.shape[1] for frame in read_frames(out / "clip.compare.mp4")] == [640] * 6
    counts = [(row["seconds"], row["objects"]) for row in table(out / "counts.csv")[1:6:2]]
    assert counts == [("0.0", "1"), ("0.1", "2"), ("0.2", "1")]
    assert outcome.preview == out / "clip.counts.png" and outcome.preview.is_file()
    assert len(list((out / "sharp/clip.frames").glob("*.txt"))) == 6


def test_stopping_keeps_what_is_done_in_valid_files(tmp_path):
    detector = BlockDetector()
    batch = BatchRun([detector], out := tmp_path / "out", Options(["image", "coco"]))
    for _ in batch.run(
        find_sources([save_video(tmp_path / "clip.mp4", 50), tmp_path / "next.jpg"])
    ):
        batch.stop()
    [outcome] = batch.outcomes
    assert outcome.shots == detector.calls <= WORKERS
    assert len(list(read_frames(out / "image/clip.boxes.mp4"))) == outcome.shots
    assert json.loads((out / "coco/predictions.json").read_text())[-1]["frame"] == outcome.shots


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("kind", "name", "text"),
    [
        ("yolo", "sharp/z.txt", "0 0.5 0.5 0.1 0.1\n"),
        ("yolo", "sharp/z.txt", ""),
        ("visdrone", "sharp/other.txt", "1,2,3,4,1,4,0,0\n"),
        ("yolo", "sharp/classes.txt", "boat\n"),
        ("yolo", "sharp/clip.frames/0000002.txt", ""),
        ("csv", "sharp/predictions.csv", "price,forecast\n"),
        ("coco", "blunt/predictions.json", "[]"),
        ("image", "sharp/z.boxes.jpg", "mine"),
        ("csv", "counts.csv", "sheep\n"),
        ("csv", "clip.compare.mp4", "mine"),
        ("csv", "clip.counts.png", "mine"),
    ],
)
def test_a_users_file_is_refused_before_anything_is_written(tmp_path, kind, name, text):
    paths = [save(tmp_path / "a.png", CAR), save_video(tmp_path / "clip.mp4", 2)]
    mine = tmp_path / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text(text)
    with pytest.raises(InputError, match="choose another output folder"):
        run_batch([*paths, save(tmp_path / "z.png")], two_models(), tmp_path / "out", kind)
    assert contents(tmp_path / "out") == {mine: text.encode()}


def test_a_result_that_the_user_corrected_is_theirs(tmp_path):
    job = [save(tmp_path / "a.png", CAR, VAN)], [BlockDetector()], tmp_path / "out", "csv"
    run_batch(*job)
    path = tmp_path / "out/predictions.csv"
    path.write_text(path.read_text().replace("van", "bus"))
    with pytest.raises(InputError, match="not an untouched result"):
        run_batch(*job)


def test_a_run_that_reads_nothing_leaves_the_earlier_results(tmp_path):
    run_batch([save(tmp_path / "a.png", CAR)], two_models(), out := tmp_path / "out", "csv", "coco")
    before = contents(out)
    (tmp_path / "a.png").write_text("no picture")
    run_batch([tmp_path / "a.png"], two_models(), out, "csv", "coco")
    assert contents(out) == before


def test_a_second_run_leaves_nothing_stale_about_its_own_inputs(tmp_path):
    paths = [save(tmp_path / f"{name}.png", CAR) for name in ("broken", "other")]
    paths.append(save_video(tmp_path / "clip.mp4", 10))
    run_batch(paths, [BlockDetector()], out := tmp_path / "out", "yolo")
    paths[0].write_text("no picture")
    batch = BatchRun([BlockDetector()], out, Options(["yolo"], max_rate=2))
    list(batch.run(find_sources(paths[::2])))
    left = sorted(path.stem for path in out.rglob("*.txt"))
    assert left == ["0000001", "0000006", "classes", "other"]


def test_a_run_without_labels_removes_the_matches_of_an_earlier_one(tmp_path):
    picture, out = save(tmp_path / "a.png", CAR), tmp_path / "out"
    labels = Dataset("d", "yolo", CLASSES, {picture: make_detections(CAR[:4], [0], CLASSES)})
    list(BatchRun(two_models(), out, Options(labels=labels)).run(find_sources([picture])))
    assert len(list(out.glob("*matches*"))) == 2
    run_batch([picture], two_models(), out)
    assert not list(out.glob("*matches*")) and (out / "a.compare.jpg").exists()


def test_a_full_disk_ends_the_batch_and_leaves_the_earlier_results_whole(tmp_path, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    job = [save(tmp_path / "a.png", CAR)], two_models(), tmp_path / "out", "csv", "yolo"
    run_batch(*job)
    before = contents(tmp_path / "out")
    monkeypatch.setattr(type(tmp_path), "write_bytes", write_half)
    with pytest.raises(OSError, match="No space"):
        run_batch(*job)
    assert contents(tmp_path / "out") == before


def test_no_failure_of_one_file_sinks_the_others(tmp_path, monkeypatch):
    def break_down(*_, **__):
        raise TypeError("no such argument")

    save_video(tmp_path / "in/day/clip.mp4", 2)
    save(tmp_path / f"in/{'n' * 250}.png", CAR)  # too long a name for its drawing
    save(tmp_path / "in/z.png", CAR)
    monkeypatch.setattr("av.open", break_down)
    assert Workload.of(find_sources([tmp_path / "in"])).shots == 3
    clip, long, good = run_batch([tmp_path / "in"], two_models(), tmp_path / "out")
    assert clip.error == "day/clip.mp4: TypeError: no such argument"
    assert long.error.endswith("File name too long") and not good.error
    assert {row["file"] for row in table(tmp_path / "out/counts.csv")} == {"z.png"}


def test_a_video_that_breaks_off_keeps_its_drawing_and_says_why(tmp_path):
    clip = save_video(tmp_path / "clip.mp4", 60)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    [outcome] = run_batch([clip], two_models(), tmp_path / "out")
    assert "cut short" in outcome.error and outcome.preview.is_file()
    assert len(list(read_frames(outcome.drawings[0]))) == outcome.shots > 0


@pytest.mark.parametrize("kind", ["image", "yolo", "visdrone"])
def test_a_run_into_the_pictures_own_folder_can_be_repeated_and_harms_nothing(tmp_path, kind):
    original = save(tmp_path / "a.jpg", CAR).read_bytes()
    for _ in range(2):
        assert [
            each.error for each in run_batch([tmp_path], [BlockDetector()], tmp_path, kind)
        ] == [None]
    assert (tmp_path / "a.jpg").read_bytes() == original

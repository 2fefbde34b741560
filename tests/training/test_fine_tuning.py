import pytest
import torch

import uavdemo
from tests.labelled import labelled
from uavdemo.training import fine_tuning, loop, plan
from uavdemo.training.job import TrainingJob, run_training
from uavdemo.training.recipe import FAST_CPU
from uavdemo.training.trainee import starting_network


@pytest.mark.parametrize(
    ("picture", "small", "large", "given", "expected"),
    [
        (640, 14, 100, {}, (640, (192, 192), 16)),  # never enlarged
        (1600, 40, 400, {}, (800, (320, 320), 6)),
        (1000, 100, 900, {}, (512, (384, 384), 4)),
        (4000, 200, 400, {}, (None, (256, 256), 9)),  # detected in tiles
        (1600, 40, 400, {"size": 640}, (None, (256, 256), 9)),
        (1600, 40, 400, {"batch": 2}, (800, None, None)),
    ],
)
def test_size_and_crops_follow_the_objects(picture, small, large, given, expected, monkeypatch):
    for module in (fine_tuning, plan):
        monkeypatch.setattr(module, "picture_size", lambda _: (picture, picture // 2))
    dataset = labelled("ab", [(0, 0, small, small, 0)] * 9 + [(0, 0, large, large / 2, 1)], [])
    fitted = fine_tuning.fitted_settings(dataset, given)
    assert tuple(map(fitted.get, ("size", "crop", "batch"))) == expected


def test_a_new_class_starts_from_the_mean_of_the_known_ones():
    trainee = plan.choose_trainee("yolov8n", fine_tune=True)
    old, new = (
        starting_network(trainee, classes, FAST_CPU).head.class_outputs()[0].weight
        for classes in (list(uavdemo.classes.VISDRONE_CLASSES), ["boat"])
    )
    torch.testing.assert_close(new[0], old.mean(0))


def test_a_fine_tune_begun_with_other_defaults_resumes_with_them(squares, tmp_path):
    data = tmp_path / "data.yaml"
    data.write_text(f"path: {squares}\ntrain: images/train\nnames: [red, blue]\n")
    dataset, trainees = uavdemo.read_dataset(data), [plan.choose_trainee("yolov8n", fine_tune=True)]
    earlier = plan.make_plan(trainees, dataset, FAST_CPU, steps=1)
    loop.train(earlier, dataset, tmp_path / "old", torch.device("cpu"))
    jobs = (
        TrainingJob(trainees, data, tmp_path / out, steps=1, device="cpu", resume=True)
        for out in ("old", "new")
    )
    settings = [run_training(job)[0].card.training.settings for job in jobs]
    assert [(each["batch"], each["rare_class_boost"]) for each in settings] == [(8, 0.5), (16, 0.8)]

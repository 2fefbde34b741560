"""From a dataset on disk to the report, on made-up predictions."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks import inputs
from benchmarks.processes import command
from benchmarks.timing import Timing, time_of
from uavdemo.data.predictions import read_predictions
from uavdemo.data.reader import read_dataset
from uavdemo.evaluation.contest import Contest
from uavdemo.evaluation.entrants import Entrant
from uavdemo.metrics import bootstrap
from uavdemo.metrics.matches import match
from uavdemo.metrics.protocols import COCO, MAX_DETECTIONS, PROTOCOLS
from uavdemo.metrics.scoring import score
from uavdemo.metrics.trial import BOX, CLASS, PICTURE, SCORE, Trial, prepare
from uavdemo.render import table
from uavdemo.render.report import view_html, write_report
from uavdemo.render.showing import Showing
from uavdemo.render.views import views_of

PICTURES = (100, 1000)
LIBRARY = "faster-coco-eval"
PATIENCE = 0.3  # seconds; a job that is quicker than this is repeated


def time_evaluation(folder: Path) -> Iterator[Timing]:
    for count in PICTURES:
        for timing in _time_dataset(inputs.labelled_copies(count, folder / str(count) / "data")):
            yield replace(timing, job=f"{timing.job}, {table.pictures(count)}")


def _time_dataset(data: Path) -> Iterator[Timing]:
    def timed(job: str, call: Callable[[], object]) -> Timing:
        return Timing(job, time_of(call, PATIENCE))

    dataset, folder = read_dataset(data), data.parent
    entrants = [
        Entrant(name, dataset.classes, inputs.made_up_predictions(dataset, seed))
        for seed, name in enumerate(("first", "second"))
    ]
    found, write = entrants[0].predictions, partial(inputs.write_results, dataset.classes)
    yield timed("reading a dataset", partial(read_dataset, data))
    yield timed("writing results", partial(write, found, folder / "first"))
    yield timed("reading results", partial(read_predictions, folder / "first", dataset))

    trial = prepare(dataset, found, COCO)
    library = time_of(_library_run(trial), PATIENCE) if find_spec("faster_coco_eval") else None
    for protocol in PROTOCOLS:
        timing = timed(f"scoring by {protocol}", partial(score, dataset, found, protocol))
        yield Timing(timing.job, timing.milliseconds, LIBRARY, library) if library else timing
    yield timed("a model's bootstrap", partial(_resample, trial))

    contest = Contest(dataset, [], entrants)
    judging = [time_of(partial(contest.judge, entrant, [COCO])) for entrant in entrants]
    yield Timing("all of a model's analyses", statistics.mean(judging))
    showing = Showing(contest.benchmark(), contest.cards)
    yield timed("a chart for the app", partial(view_html, showing, views_of(showing)["ap50"]))
    yield timed("the report, with all its files", partial(write_report, showing, folder / "report"))

    evaluate = partial(command, "eval", "--data", data, "--predictions", folder / "first")
    rival = write(entrants[1].predictions, folder / "second")
    yield timed("`eval` of one model's results", evaluate)
    yield timed("`eval --out` of two", partial(evaluate, "--predictions", rival, "--out", folder))


def _resample(trial: Trial) -> None:
    draws = bootstrap.draw(trial.picture_count)
    for index, objects in enumerate(trial.object_counts()):
        bootstrap.resampled_ap(match(trial.of_class(index)), objects, draws, trial.protocol)


def _library_run(trial: Trial) -> Callable[[], None]:
    """faster-coco-eval on the same boxes. Making its dictionaries is not part of its time."""
    import faster_coco_eval

    objects, results = (
        [
            {"id": number, "image_id": int(row[PICTURE]), "category_id": int(row[CLASS])}
            | {"bbox": row[BOX], "area": row[BOX][2] * row[BOX][3], "score": row[SCORE]}
            for number, row in enumerate(boxes.tolist(), 1)
        ]
        for boxes in (trial.objects, trial.detections)
    )
    pictures, classes = (
        [{"id": id} for id in range(count)] for count in (trial.picture_count, trial.class_count)
    )

    def run() -> None:
        labels = {"images": pictures, "categories": classes, "annotations": objects}
        truth = faster_coco_eval.COCO(labels)
        evaluator = faster_coco_eval.COCOeval_faster(truth, truth.loadRes(results), "bbox")
        evaluator.params.maxDets = [1, 10, MAX_DETECTIONS]
        evaluator.evaluate()
        evaluator.accumulate()

    return run

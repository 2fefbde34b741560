"""From a dataset on disk to the report, on made-up predictions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks import inputs
from benchmarks.processes import command
from benchmarks.timing import Timing, time_of
from uavdemo.comparison.predictions import Predictions
from uavdemo.data.predictions import read_predictions
from uavdemo.data.reader import read_dataset
from uavdemo.evaluation.evaluator import Evaluator
from uavdemo.evaluation.steps import with_bar
from uavdemo.metrics.protocols import COCO, MAX_DETECTIONS, PROTOCOLS
from uavdemo.metrics.scoring import score
from uavdemo.metrics.tables import BOX, CLASS, PICTURE, SCORE, BoxTables, prepare
from uavdemo.render import table
from uavdemo.render.pages import view_html
from uavdemo.render.views import VIEWS

PICTURES = (50, 500)
LIBRARY = "faster-coco-eval"
PATIENCE = 0.3  # seconds; a job that is quicker than this is repeated


def time_evaluation(given: inputs.Inputs) -> Iterator[Timing]:
    for count in PICTURES:
        for timing in _time_dataset(inputs.labelled_copies(count, given.new_folder() / "data")):
            yield replace(timing, size=table.pictures(count))


def _time_dataset(data: Path) -> Iterator[Timing]:
    def timed(job: str, call: Callable[[], object]) -> Timing:
        return Timing(job, time_of(call, PATIENCE))

    dataset, folder = read_dataset(data), data.parent
    files = [
        Predictions(name, dataset.classes, inputs.made_up_predictions(dataset, seed))
        for seed, name in enumerate(("first", "second"))
    ]
    found, write = files[0].detections, partial(inputs.write_results, dataset.classes)
    yield timed("Reading a dataset", partial(read_dataset, data))
    yield timed("Writing results", partial(write, found, folder / "first"))
    yield timed("Reading results", partial(read_predictions, folder / "first", dataset))

    tables = prepare(dataset, found, COCO)
    library = time_of(_library_run(tables), PATIENCE) if find_spec("faster_coco_eval") else None
    for protocol in PROTOCOLS:
        timing = timed(f"Scoring by `{protocol}`", partial(score, dataset, found, protocol))
        yield Timing(timing.job, timing.milliseconds, LIBRARY, library) if library else timing

    evaluator, reports = Evaluator(dataset, [], files), []
    steps = evaluator.score([[file] for file in files], [COCO])
    both = time_of(lambda: reports.append(with_bar(steps)))
    yield Timing("All of a model's analyses", both / len(files))
    yield timed("A chart for the app", partial(view_html, reports[0], VIEWS["ap50"]))
    yield timed("The report, with all its files", partial(reports[0].save, folder / "report"))

    evaluate = partial(command, "eval", "--data", data, "--predictions", folder / "first")
    rival = write(files[1].detections, folder / "second")
    yield timed("`eval` of one model's results", evaluate)
    yield timed("`eval --out` of two", partial(evaluate, "--predictions", rival, "--out", folder))


def _library_run(tables: BoxTables) -> Callable[[], None]:
    """faster-coco-eval on the same boxes. Making its dictionaries is not part of its time."""
    import faster_coco_eval

    objects, results = (
        [
            {"id": number, "image_id": int(row[PICTURE]), "category_id": int(row[CLASS])}
            | {"bbox": row[BOX], "area": row[BOX][2] * row[BOX][3], "score": row[SCORE]}
            for number, row in enumerate(boxes.tolist(), 1)
        ]
        for boxes in (tables.objects, tables.detections)
    )
    pictures, classes = (
        [{"id": id} for id in range(count)] for count in (tables.picture_count, tables.class_count)
    )

    def run() -> None:
        labels = {"images": pictures, "categories": classes, "annotations": objects}
        truth = faster_coco_eval.COCO(labels)
        evaluator = faster_coco_eval.COCOeval_faster(truth, truth.loadRes(results), "bbox")
        evaluator.params.maxDets = [1, 10, MAX_DETECTIONS]
        evaluator.evaluate()
        evaluator.accumulate()

    return run

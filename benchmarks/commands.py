"""Whole commands, their start included, beside `yolo` where that does the same job."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.inputs import Inputs, unseen_dataset
from benchmarks.processes import command, python
from benchmarks.stock import OWN_MODEL, openvino_export, stock_file, yolo_command
from benchmarks.timing import ROUNDS, Timing, median_times, time_of
from uavdemo.boxes import Letterbox
from uavdemo.data.pictures import picture_size
from uavdemo.inference.detector import load
from uavdemo.models.card import read_card
from uavdemo.render.table import pictures

MODEL, RIVAL = "yolov8n", "spdc-yolo-n"
BOTH = "--model", MODEL, "--model", RIVAL
FEW, MANY = 1, 10  # pictures
FRAMES, LABELLED = (5, 50), (5, 50)
YOLO = "`yolo predict`"
PREDICT_TARGET, MODELS_TARGET = 2.0, 1 / 5


def time_listing(_: Inputs) -> Iterator[Timing]:
    times = median_times({each: partial(command, each) for each in ("--help", "models")}, 2)
    yield Timing("`--help`", times["--help"])
    yield Timing("`models`", times["models"], "`--help`", times["--help"], MODELS_TARGET)


def time_predict(inputs: Inputs) -> Iterator[Timing]:
    """Each writes annotated copies, at the model's own input size."""
    file, (height, width, _) = stock_file(MODEL, inputs.folder), inputs.image.shape
    shape = Letterbox(width, height, read_card(MODEL).input_size).input_shape
    export = openvino_export(file, shape)

    def ours(model: str | Path, source: Path, **variables: str) -> float:
        arguments = "predict", source, "--model", model, "--out", inputs.new_folder()
        return time_of(partial(python, "-m", "uavdemo", *arguments, **variables))

    def theirs(model: Path, source: Path) -> float:
        given = f"model={model}", f"source={source}", f"project={inputs.new_folder()}"
        size = f"imgsz={shape[0]},{shape[1]}"
        return time_of(partial(yolo_command, "detect", "predict", *given, size))

    def row(job: str, size: str, *times: float | None, target: float | None = None) -> Timing:
        own, stock, exported = times
        assert own is not None
        job = f"`predict`, {job}"
        return Timing(job, own, YOLO, stock, target, size=size, export_milliseconds=exported)

    def rivals(source: Path) -> tuple[float, float | None]:
        return theirs(file, source), theirs(export, source) if export else None

    picture, one = inputs.picture, pictures(FEW)
    models = {f"`{MODEL}`": MODEL, f"`{RIVAL}`": RIVAL, OWN_MODEL: str(file)}
    for model in models.values():
        load(model).prepare(width, height)
    stock, exported = rivals(picture)
    stocks, times = [stock], {name: list[float]() for name in models}
    for number in range(ROUNDS):
        for name, model in models.items():
            times[name].append(ours(model, picture))
        stocks += [theirs(file, picture)] if number else []
    for name, each in times.items():
        yield row(name, one, median(each), median(stocks), exported, target=PREDICT_TARGET)
    first = ours(MODEL, picture, UAVDEMO_CACHE=str(inputs.new_folder()))
    yield row(f"`{MODEL}` with an empty cache", one, first, median(stocks), exported)
    sources = {pictures(MANY): inputs.pictures(MANY)}
    sources |= {f"{frames} frames": inputs.video(frames) for frames in FRAMES}
    for size, source in sources.items():
        yield row(f"`{MODEL}`", size, ours(MODEL, source), *rivals(source))


def time_other_commands(inputs: Inputs) -> Iterator[Timing]:
    def timed(job: str, size: str, *arguments: object) -> Timing:
        run: Callable[[], None] = partial(command, *arguments, "--out", inputs.new_folder())
        return Timing(job, time_of(run), size=size)

    for name, picture in product((MODEL, RIVAL), inputs.both_sizes().values()):
        load(name).prepare(*picture_size(picture))  # what is timed is not their first use
    for count in FEW, MANY:
        folder, size = inputs.pictures(count), pictures(count)
        yield timed("`compare`", size, "compare", folder, *BOTH)
        yield timed("`figure`", size, "figure", *folder.glob("*.jpg"), *BOTH)
    detector = load(MODEL)
    box = ",".join(map(str, detector(inputs.image).xyxy[0]))
    for size, picture in inputs.both_sizes().items():
        options = "--model", MODEL, "--box", box
        yield timed(f"`explain` of one object, `{MODEL}`", size, "explain", picture, *options)
    for count in LABELLED:
        data = unseen_dataset(count, inputs.new_folder())
        run = partial(command, "eval", "--data", data, "--model", MODEL)
        yield Timing(f"`eval`, `{MODEL}`", time_of(run), size=pictures(count))
    yield timed("`export` to ONNX", "1536 px", "export", "--model", MODEL, "--format", "onnx")

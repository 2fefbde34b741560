"""`uavdemo.heatmap`."""

import logging
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from uavdemo.comparison import LOWEST_SCORE
from uavdemo.comparison.comparison import Comparison
from uavdemo.comparison.run import input_size
from uavdemo.errors import InputError
from uavdemo.explain.explainer import Explainer
from uavdemo.explain.files import save
from uavdemo.explain.options import DEFAULT_COLOUR_MAP, DEFAULT_OPACITY, METHODS, Question
from uavdemo.explain.passes import Passes
from uavdemo.inference.base import Detector
from uavdemo.inference.detector import load
from uavdemo.render.heat import Look


def heatmap(
    detector: Detector | str | Path,
    image: np.ndarray,
    box: ArrayLike | None = None,
    *,
    point: ArrayLike | None = None,
    class_name: str | None = None,
    method: str | None = None,
    layer: str | None = None,
    conf: float | None = None,
    size: int | None = None,
    out: str | Path | None = None,
) -> np.ndarray:
    """float32 H×W in [0, 1]: for all detections, or for the object in `box` or at `point`.

    One object's map is by Occlusion, which any detector allows; the whole picture's, or a named
    layer's, is by LayerCAM. Where the detector found nothing, the map is of its best candidate
    there. With nothing to show it is all zero, and a logged warning says why. `conf` and `size`
    are as for the detector. The folder `out` gets the files that `uavdemo explain` writes.
    """
    question = Question(box, point, None, class_name, method, layer)  # type: ignore[arg-type]
    detector = load(detector) if isinstance(detector, str | Path) else detector
    threshold = detector.threshold(conf)
    lowest = min(threshold, LOWEST_SCORE)
    found = {detector.name: Passes(detector, image, size).detections(lowest)}
    sizes = {detector.name: input_size(detector, (image.shape[1], image.shape[0]), size)}
    comparison = Comparison(
        found, {detector.name: threshold}, size=size, lowest=lowest, input_sizes=sizes
    )
    explainer = Explainer(comparison, [detector], image)
    explanation = explainer.explain(question)
    (answer,) = explanation.answers
    if answer.refusal:
        raise InputError(answer.refusal)
    too_broad = explanation.subject and not METHODS[explanation.method].singles_out
    if too_broad or not answer.heat.grids:
        logging.getLogger("uavdemo").warning("%s: %s", detector.name, answer.statement)
    if out is not None:
        explanation = explainer.with_evidence(explainer.with_advice(explanation))
        save(explanation, image, Path(out), "heatmap", Look(DEFAULT_COLOUR_MAP, DEFAULT_OPACITY))
    return answer.heat.array()

"""A model in one of Ultralytics' layouts, with the resizing and the NMS that it is used to."""

from abc import abstractmethod

import numpy as np
import supervision as sv

from uavdemo.inference.adapters.foreign import blamed_on
from uavdemo.inference.adapters.yolo_layout import Frame, Layout
from uavdemo.inference.base import Detector
from uavdemo.inference.likely import Likely
from uavdemo.inference.nms import nms_by_class, second_guess_score
from uavdemo.models.limits import LOWEST_CONFIDENCE

YOLO_NMS_IOU = 0.7
# The surest this many enter NMS, whose time grows with the square.
MOST_CANDIDATES, MOST_ROTATED = 30_000, 6_000


class YoloDetector(Detector):
    """From `guess_ceiling` up, the boxes are those of Ultralytics' `predict`, without its cap.

    That gives an anchor only its best class. The others stay as second guesses, as ours do.
    """

    input_size: int

    def __init__(self, name: str, classes: list[str], input_size: int, layout: Layout) -> None:
        super().__init__(name, classes, input_size)
        self.layout = layout
        self.nms_iou = YOLO_NMS_IOU if layout.needs_nms else None

    @abstractmethod
    def frame(self, width: int, height: int, size: int) -> Frame: ...

    @abstractmethod
    def _run(self, pixels: np.ndarray, least: float) -> Likely:
        """The rows of `Layout.split` with a score of `least` or more, on the CPU."""

    def detect(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        return self._pass(image, conf, size, self.layout.needs_nms)

    def candidates(self, image: np.ndarray, conf: float, size: int) -> sv.Detections:
        return self._pass(image, conf, size, nms=False)

    def _pass(self, image: np.ndarray, conf: float, size: int, nms: bool) -> sv.Detections:
        frame, lowest = (
            self.frame(image.shape[1], image.shape[0], size),
            max(conf, LOWEST_CONFIDENCE),
        )
        with blamed_on(self.name):
            _, boxes, table = self._run(frame.apply(image), lowest)
            anchors, classes = (table >= lowest).nonzero()
            scores = table[anchors, classes]
            if nms:
                best = table.argmax(1)[anchors] == classes
                scores = np.where(best, scores, second_guess_score(scores, self.guess_ceiling))
            kept = np.argsort(-scores, kind="stable")[:MOST_CANDIDATES]
            if nms:
                kept = kept[
                    self._suppress(boxes[anchors[kept]], scores[kept], classes[kept], frame)
                ]
            xyxy = frame.to_picture(self.layout.corners(boxes[anchors[kept]], frame))
        xyxy = xyxy.clip(0, frame.picture * 2)
        return self._detections(xyxy, scores[kept], classes[kept], conf)

    def _suppress(
        self, boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray, frame: Frame
    ) -> np.ndarray:
        """The rows that survive, of rows that are in order of score."""
        if self.layout.rotated:
            return _rotated_nms(boxes[:MOST_ROTATED], classes[:MOST_ROTATED])
        return nms_by_class(self.layout.corners(boxes, frame), scores, classes, YOLO_NMS_IOU)


def _rotated_nms(boxes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Ultralytics' rule: a box goes if any surer one of its class overlaps it, kept or not."""
    from uavdemo.yolo_parts import ultralytics

    kept = np.ones(len(boxes), bool)
    for class_id in np.unique(classes):
        rows = np.flatnonzero(classes == class_id)
        for some in np.split(rows, range(256, len(rows), 256)):
            surer = rows[rows <= some[-1]]
            overlaps = ultralytics.utils.metrics.batch_probiou(boxes[surer], boxes[some]).numpy()
            kept[some] = ~((overlaps >= YOLO_NMS_IOU) & (surer[:, None] < some)).any(0)
    return np.flatnonzero(kept)

"""`score`, for boxes that a user already has. The arithmetic is in `metrics`."""

from uavdemo.metrics.scoring import Scores, score

__all__ = ["Scores", "score"]

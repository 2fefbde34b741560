"""Detections and labels in, scores out. Knows no model."""

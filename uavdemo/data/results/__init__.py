"""Prediction files: their formats, and what their numbers stand for."""

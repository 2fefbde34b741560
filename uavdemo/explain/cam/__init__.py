"""Grad-CAM and its relatives. Torch runs here for gradients alone: no score of it is shown."""

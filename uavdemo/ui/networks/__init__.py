"""The Models tab: each network drawn beside YOLOv8."""

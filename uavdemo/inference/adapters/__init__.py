"""Other people's models, each behind the one `Detector` interface."""

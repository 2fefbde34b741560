"""Why each model found or missed an object of a comparison, and what it looked at."""

"""The Compare tab: two models on one picture, or on a whole batch."""

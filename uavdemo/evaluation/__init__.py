"""Running models over a labelled dataset, and scoring them."""

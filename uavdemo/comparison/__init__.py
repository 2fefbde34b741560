"""Where models agree and differ: on one picture, or over many."""

# Models are asked down to this score, so that a threshold never has to ask them again.
LOWEST_SCORE = 0.05

"""Several models on the same pictures: their objects, drawings and result files."""

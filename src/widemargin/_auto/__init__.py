"""`AutoSVC` and `AutoSVR`: the preparation, the metric and the machine, chosen by validation."""

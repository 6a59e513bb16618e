"""The range of scales. The command line imports this at start-up, so it imports nothing."""

MIN_SCALE, MAX_SCALE = 0.25, 8.0  # of `nn-resize`; `sr` only enlarges, so its range starts above 1

"""The limits of what tk takes. The command line imports this at start-up, so it imports nothing."""

MAX_MEGAPIXELS = 2000  # of an input or an output, unless --max-megapixels says otherwise
MAX_SIDE = 500_000  # pixels of an input: 42 metres at 300 dpi. Work goes by whole rows.
MIN_SCALE, MAX_SCALE = 0.25, 8.0  # of `nn-resize`; `sr` only enlarges, so its range starts above 1
ENLARGEMENTS = (2, 3, 4)  # that a network or a store makes; other factors are resampled from these
MAX_BLUR = 8  # the sigma of `--blur`, in sharp pixels

"""The store of patch pairs: what it holds, its file, and how it grows."""

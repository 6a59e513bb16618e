"""Rendered pages, simulated captures, and the alignment of real ones."""

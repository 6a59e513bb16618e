"""JPEG 2000, as a file and inside PDF."""

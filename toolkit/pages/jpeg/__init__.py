"""JPEG, as a file and inside TIFF and PDF."""

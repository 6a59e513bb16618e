"""Enlarge coarse scans and photos of text into sharp pages."""

__version__ = "0.1.0"

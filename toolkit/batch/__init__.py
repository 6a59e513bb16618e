"""Enlarging files: what to make of each, and running that over folders and machines."""

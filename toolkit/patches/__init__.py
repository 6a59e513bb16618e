"""Neighbour embedding under a local consistency constraint (Fan and others), a file a step."""

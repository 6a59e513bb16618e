"""Compressions and containers that several formats share."""

"""Rendered pages, and the devices that degrade them."""

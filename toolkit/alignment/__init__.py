"""Aligning a sharp capture of a sheet with a coarse one."""

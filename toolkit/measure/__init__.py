"""Measuring enlargements: scores, the comparison of methods, and its report."""

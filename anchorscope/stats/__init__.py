"""Estimates and their intervals, on NumPy alone."""

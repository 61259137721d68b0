"""Checks predictions and advice against real runs. `make validate` starts it."""

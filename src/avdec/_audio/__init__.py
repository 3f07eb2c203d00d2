"""Turns a request for samples into reads of the core. Results are NumPy arrays."""

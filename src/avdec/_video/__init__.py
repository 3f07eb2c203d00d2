"""Turns a request for frames into a read of the core. Results are NumPy arrays."""

"""One wheel for several torches, as PyPI takes it."""

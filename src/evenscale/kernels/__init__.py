"""Compiled loops over plain arrays. They know nothing of columns, methods or plans."""

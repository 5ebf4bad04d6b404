"""Choosing a scaling with the help of the target."""

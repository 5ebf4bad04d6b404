"""Holding new rows against the profile of the training rows."""

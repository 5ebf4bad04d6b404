"""Scoring a model under several scalings."""

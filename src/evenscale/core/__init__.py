"""Summaries, steps and plans, and how they meet arrays of numbers."""

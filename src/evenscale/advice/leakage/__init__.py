"""Telling from scaled data which rows its scale was learned from."""

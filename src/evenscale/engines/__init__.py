"""Rows that are not in memory: lazy frames, streams of batches, and clusters."""

from evenscale.engines.detect import as_source, summarise_any
from evenscale.engines.source import Source

__all__ = ["Source", "as_source", "summarise_any"]

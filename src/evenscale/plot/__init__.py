"""Pictures of scaling. Each function returns a Matplotlib figure, and draws on your axes if you give them."""

from evenscale.plot.distributions import before_after, columns, methods
from evenscale.plot.evidence import convergence, distance_shares, scores
from evenscale.plot.features import correlations, graph

__all__ = ["before_after", "columns", "convergence", "correlations", "distance_shares", "graph", "methods", "scores"]

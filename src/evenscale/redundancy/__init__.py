"""Features that say the same thing: their correlations, their graph, and which of them to keep."""

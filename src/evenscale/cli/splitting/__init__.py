"""Training rows and test rows."""

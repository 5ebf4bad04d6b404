"""The `evenscale` command."""

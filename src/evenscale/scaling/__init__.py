"""From a table and settings to a plan, and from a plan to a scaled table."""

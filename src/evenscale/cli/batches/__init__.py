"""A command's rows in batches, and where they are worked on."""

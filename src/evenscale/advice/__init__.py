"""Evidence about scaling: what it does to distances and models, and whether it leaked or went stale."""

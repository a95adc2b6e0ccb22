"""The search of `airswarm size`."""

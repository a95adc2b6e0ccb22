"""Saved comparisons: their files, and what their runs measure."""

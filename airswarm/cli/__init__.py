"""Options, progress and messages over the public functions."""

"""What each command writes to `summary.json`, as types."""

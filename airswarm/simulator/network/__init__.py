"""Who can reach whom, and what gets through."""

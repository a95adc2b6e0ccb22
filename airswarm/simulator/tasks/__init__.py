"""What the devices compute together during a run."""

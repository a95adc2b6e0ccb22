"""What the devices compute together during a run. Nothing here may import the truth."""

"""Quality control before any map: impossible positions, heights and times, and stuck sensors."""

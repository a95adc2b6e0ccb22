"""The air and the city, and readers of real measurements."""

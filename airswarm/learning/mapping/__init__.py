"""From readings to a 3D map with its uncertainty, and to the sources behind it."""

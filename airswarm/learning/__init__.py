"""Models, federation, privacy and mapping. Knows nothing of drones, SimPy or Ray."""

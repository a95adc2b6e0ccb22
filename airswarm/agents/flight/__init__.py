"""Rotary-wing UAVs: power, the rules of the air, docks, and the fleet that flies by them."""

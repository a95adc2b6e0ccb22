"""The UAVs as agents: their sorties, and the door to their planners."""

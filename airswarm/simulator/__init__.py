"""The clock, the network, rounds on Ray actors, scoring and results."""

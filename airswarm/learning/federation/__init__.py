"""Federated learning: tasks, local training of many devices at once, and the server's update rules."""

"""Scores against the truth. Besides the sensors and cameras, only this folder reads it."""

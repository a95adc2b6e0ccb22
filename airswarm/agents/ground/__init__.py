"""Phones and fixed stations."""

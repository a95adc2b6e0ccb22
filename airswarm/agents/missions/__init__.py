"""Mission files for real aircraft."""

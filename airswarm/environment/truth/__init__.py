"""The true air. Only sensors and scoring may read it."""

"""The parts of the map of a long record: its panel, quality control, space-time kriging and boosting."""

"""The parts of the report on a run or a map."""

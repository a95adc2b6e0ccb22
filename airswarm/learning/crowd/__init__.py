"""A street-level map from a crowd's differentially private sums, so that no reading or position leaves a phone."""

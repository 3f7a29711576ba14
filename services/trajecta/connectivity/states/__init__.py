"""The `connectivity_states` analysis: recurring patterns of correlation between regions."""

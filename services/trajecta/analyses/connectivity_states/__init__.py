"""The `connectivity_states` analysis."""

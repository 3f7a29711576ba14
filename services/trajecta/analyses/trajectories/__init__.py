"""The `trajectories` analysis: from a table of visits to groups of patients."""

"""The `connectivity_fluctuations` analysis."""

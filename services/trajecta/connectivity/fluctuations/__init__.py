"""The `connectivity_fluctuations` analysis: how much dependence within networks varies."""

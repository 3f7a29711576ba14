"""Seeded simulated data with known groups, for the demo, the tests and the benchmarks."""

"""DTW, and ways to read a condensed distance matrix quickly."""

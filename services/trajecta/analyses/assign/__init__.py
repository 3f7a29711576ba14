"""The `assign` analysis: placing new patients in the clusters of an earlier job."""

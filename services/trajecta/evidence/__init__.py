"""Whether clusters are real: a test for gaps, stability, and an audit of follow-up."""

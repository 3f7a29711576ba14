"""Whether the selected clusters are real: a test, stability, and an audit of follow-up."""

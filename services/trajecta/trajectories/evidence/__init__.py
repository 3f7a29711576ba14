"""Whether the selected clusters are real: a test, stability, and an audit of follow-up."""

SHARE = 0.3  # of the progress bar

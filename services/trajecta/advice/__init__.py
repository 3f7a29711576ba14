"""Help with writing a spec: what a dataset offers, and a look at it before a job runs."""

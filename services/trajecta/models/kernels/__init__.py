"""The numerical work of the models, on plain arrays."""

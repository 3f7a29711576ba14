"""Clustering a cohort: its representations, the search over models, and the saved model."""

"""What clusters are compared by: their courses, covariates, progression and survival."""

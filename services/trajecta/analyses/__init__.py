"""A folder for each analysis, with its spec, steps, result and report."""

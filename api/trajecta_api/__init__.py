"""The HTTP front. It checks and stores requests; workers do the computing."""

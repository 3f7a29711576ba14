"""Reading the times of events, and putting them on the clock of the visits."""

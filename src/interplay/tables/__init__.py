"""Files to batches of typed columns, and back."""

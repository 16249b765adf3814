"""Which rows are separate evidence, and which are copies or members of one group."""

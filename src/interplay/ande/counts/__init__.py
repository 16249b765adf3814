"""Count tables: which exist, where they lie in memory, and how rows fill them."""

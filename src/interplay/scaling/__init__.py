"""Tables larger than memory, and clusters."""

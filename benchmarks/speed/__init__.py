"""How fast they are, and how much memory they take."""

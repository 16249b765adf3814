"""Ways to weigh and choose parents and children."""

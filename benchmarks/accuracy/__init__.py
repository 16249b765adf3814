"""How well the models predict."""

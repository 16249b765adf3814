"""Boost trees on every row of a table that is too long for the sample."""

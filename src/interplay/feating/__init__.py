"""Feating: local copies of any classifier, which vote."""

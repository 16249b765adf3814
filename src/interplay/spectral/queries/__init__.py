"""Recover the large XOR coefficients of a function by asking it questions."""

"""Models that search: XOR, AND and OR terms with large coefficients."""

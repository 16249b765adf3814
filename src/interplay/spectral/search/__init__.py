"""The search for the largest coefficients, with proofs."""

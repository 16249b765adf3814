"""The search for the largest coefficients, with proofs."""

from interplay.storage.old_homes import old_names

__getattr__ = old_names(__name__)

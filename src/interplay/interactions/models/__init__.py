"""The exact stage: nested regression models for one set of columns."""

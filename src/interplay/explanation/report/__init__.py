"""The report: how a model does on labelled rows, and how it works."""

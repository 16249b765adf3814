"""Exact updates of the default models, which keep their rows and fit again at each change."""

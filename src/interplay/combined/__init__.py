"""The default model, which counts and then searches what the counts missed."""

"""Drawing, on matplotlib axes. Names and labels are always plain text, never mathtext."""

"""A script that leaves a view of predictions."""

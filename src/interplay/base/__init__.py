"""What the models of every family share."""

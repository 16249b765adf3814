"""One reader for each file format, and what the text formats share."""

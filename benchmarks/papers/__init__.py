"""The tables of the two source papers."""

"""The parts of a fitted default model: plain data that scores rows."""

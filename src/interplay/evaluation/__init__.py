"""Measure and compare any scikit-learn classifier."""

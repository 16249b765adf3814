"""Contributions, summaries, plots and the HTML report."""

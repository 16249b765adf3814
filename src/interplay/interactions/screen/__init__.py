"""The screen: an approximate statistic for every pair or triple, from popcounts."""

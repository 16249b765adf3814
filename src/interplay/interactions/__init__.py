"""Tests of whether sets of columns affect a target beyond all their smaller subsets."""

"""Models that count: Averaged n-Dependence Estimators and their relatives."""

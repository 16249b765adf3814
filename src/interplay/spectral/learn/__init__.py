"""Learn a small additive model of terms."""

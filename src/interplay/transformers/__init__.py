"""The encodings, as scikit-learn transformers."""

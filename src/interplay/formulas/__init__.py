"""One row's prediction as a formula: each part is described once, and every back end reads that."""

"""CPU instructions that kernels of any file may call."""

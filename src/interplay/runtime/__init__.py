"""What every stage shares: compilation, threads, budgets, progress, errors and safe writes."""

"""What each perturbation does to one tile."""

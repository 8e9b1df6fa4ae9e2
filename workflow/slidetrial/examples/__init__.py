"""Real public studies: where their data are, and how they become a study's tables."""

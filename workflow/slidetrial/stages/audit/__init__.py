"""The audit: what the test split shares with training, and what predicts the label besides the tissue."""

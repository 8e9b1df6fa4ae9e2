"""Searches through a cohort for what should not be there: copies, confounders and weak strata."""

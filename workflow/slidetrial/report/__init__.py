"""Figures and the page. They read the stages' files and compute no statistic."""

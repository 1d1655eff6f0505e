"""Fitting, pruning, saving and running the estimators."""

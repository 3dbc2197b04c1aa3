"""Formulations, multiclass schemes and fitted models."""

"""Our engine beneath scikit-learn's own classes."""

"""Our fitted models as scikit-learn's own."""

"""The scikit-learn face of the library. Warnings are raised here and nowhere below."""

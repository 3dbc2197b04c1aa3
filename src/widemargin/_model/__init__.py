"""The one fitted model, and its stored form."""

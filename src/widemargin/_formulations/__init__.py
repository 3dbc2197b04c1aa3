"""The objectives: each poses its dual, and checks a solution from its definition."""

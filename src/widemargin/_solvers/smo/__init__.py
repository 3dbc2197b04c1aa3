"""The large-problem solver: SMO on working sets, with shrinking."""

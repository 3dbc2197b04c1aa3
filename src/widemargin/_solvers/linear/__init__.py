"""Solvers for linear models, each of which stops on a float64 duality gap."""

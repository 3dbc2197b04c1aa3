"""Solvers for linear models, each of which stops on a float64 duality gap."""

from widemargin._solvers.linear.driver import solve_linear
from widemargin._solvers.linear.problem import LinearProblem, LinearSolution, Point

__all__ = ["LinearProblem", "LinearSolution", "Point", "solve_linear"]

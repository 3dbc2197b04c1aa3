"""The geometry behind a linear machine: orthogonal decomposition and hyperplanes."""

from widemargin.geometry._hyperplane import Hyperplane
from widemargin.geometry._vectors import decompose

__all__ = ["Hyperplane", "decompose"]

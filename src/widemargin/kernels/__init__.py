"""Kernels: inner products k(x, z) = <psi(x), psi(z)> in some space of features."""

from widemargin.kernels._custom import Custom
from widemargin.kernels._kernel import Kernel
from widemargin.kernels._standard import RBF, Laplacian, Linear, Polynomial, Sigmoid

__all__ = ["RBF", "Custom", "Kernel", "Laplacian", "Linear", "Polynomial", "Sigmoid"]

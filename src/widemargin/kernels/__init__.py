"""Kernels: inner products k(x, z) = <psi(x), psi(z)> in some space of features."""

from widemargin.kernels._algebra import Constant, Power, Product, Sum
from widemargin.kernels._columns import OnColumns
from widemargin.kernels._custom import Custom
from widemargin.kernels._embedded import Embedded
from widemargin.kernels._kernel import Kernel
from widemargin.kernels._laplacian import Laplacian
from widemargin.kernels._linear import Linear
from widemargin.kernels._matern import Matern
from widemargin.kernels._polynomial import Polynomial
from widemargin.kernels._psd import check_psd
from widemargin.kernels._rbf import RBF
from widemargin.kernels._sigmoid import Sigmoid
from widemargin.kernels._spectrum import Spectrum
from widemargin.kernels._tanimoto import Tanimoto

__all__ = [
    "RBF",
    "Constant",
    "Custom",
    "Embedded",
    "Kernel",
    "Laplacian",
    "Linear",
    "Matern",
    "OnColumns",
    "Polynomial",
    "Power",
    "Product",
    "Sigmoid",
    "Spectrum",
    "Sum",
    "Tanimoto",
    "check_psd",
]

"""Searches over C, gamma, epsilon and kernels, and paths along C."""

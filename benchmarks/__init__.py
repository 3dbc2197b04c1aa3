"""Benchmarks against other libraries. Each module without a leading underscore is a suite."""

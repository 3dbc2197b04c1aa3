"""The linear system of the least-squares machines."""

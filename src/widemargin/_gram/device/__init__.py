"""The Gram over rows on a device. Importing this registers it with `gram_of`."""

from widemargin._gram.device import build

__all__ = ["build"]

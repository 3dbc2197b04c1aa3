"""`cached_property` as it is from Python 3.12 on.

That of 3.11 has one lock for all instances. Threads queue for it, and a child that is forked while
another thread holds it waits for ever.
"""

import functools
import sys
from typing import TYPE_CHECKING

__all__ = ["cached_property"]

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value

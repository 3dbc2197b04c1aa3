"""Makes every Python process that has this folder on its path load the sanitized native module.

Python imports this file after the `.pth` files, so its finder precedes an editable install's.
"""

import os
import sys
from importlib.util import spec_from_file_location


class SanitizedFinder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "widemargin._native":
            return None
        return spec_from_file_location(name, os.environ["SANITIZED_MODULE"])


sys.meta_path.insert(0, SanitizedFinder)

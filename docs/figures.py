"""Redraws the guide's pictures by running its own code: make figures."""

from functools import partial
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

import matplotlib.pyplot as plt
from PIL import Image

from tests.test_docs import GUIDE, run_alone

DOCS = Path(__file__).resolve().parent

# A palette of this size keeps the tints apart, at about a third of the bytes.
COLOURS = 128


def save(path):
    plt.savefig(drawn := BytesIO(), bbox_inches="tight")
    plt.close()
    with Image.open(drawn) as image:
        small = image.convert("RGB").quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3)
    small.save(path, optimize=True)


def main():
    plt.switch_backend("Agg")
    for example in GUIDE:
        if example["image"]:
            with patch.object(plt, "show", partial(save, DOCS / example["image"])):
                run_alone(example)


if __name__ == "__main__":
    main()

"""Redraws docs/images by running the guide's own code: make figures."""

import runpy
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from PIL import Image

from tests.test_docs import SCRIPTS

IMAGES = Path(__file__).resolve().parent / "images"

# A palette of this size keeps the tints apart, at about a third of the bytes.
COLOURS = 128


def main():
    matplotlib.use("Agg")
    IMAGES.mkdir(exist_ok=True)
    with TemporaryDirectory() as folder, chdir(folder):
        Path("guide.py").write_text(SCRIPTS["guide.md"], encoding="utf-8")
        runpy.run_path("guide.py")
        for path in Path().glob("*.png"):
            with Image.open(path) as image:
                small = image.convert("RGB").quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3)
            small.save(IMAGES / f"guide-{path.name}", optimize=True)


if __name__ == "__main__":
    main()

"""The Python blocks of each page run from top to bottom, as a reader would paste them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```python *\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def script_of(text):
    """Blank everything but the Python blocks, so that a traceback gives the page's own lines."""
    lines = [""] * (text.count("\n") + 1)
    for block in BLOCK.finditer(text):
        first = text.count("\n", 0, block.start(2))
        for number, line in enumerate(block[2].splitlines(), first):
            lines[number] = line.removeprefix(block[1])
    return "\n".join(lines)


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = {page.name: script_of(page.read_text(encoding="utf-8")) for page in PAGES}


@pytest.mark.parametrize("page", [name for name, script in SCRIPTS.items() if script.strip()])
def test_page_runs(page, tmp_path):
    script, folder = tmp_path / f"{page}.py", tmp_path / "empty"
    script.write_text(SCRIPTS[page], encoding="utf-8")
    folder.mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    run = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env={**os.environ, "MPLBACKEND": "Agg", "PATH": path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr


def test_only_python_blocks_are_kept_and_on_their_own_lines():
    text = "Text\n```python\na = 1\n```\n```sh\nls\n```\n- item\n  ```python\n  b = a\n  ```\n"
    kept = {n: line for n, line in enumerate(script_of(text).splitlines(), 1) if line}
    assert kept == {3: "a = 1", 10: "b = a"}

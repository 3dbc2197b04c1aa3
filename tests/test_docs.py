"""The examples run as a reader would paste them: those of the guide singly, others by the page."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```(\w*) *\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
# A Python block, what it prints if a text block comes next, and the picture that it draws.
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?"
    r"(?:\n!\[[^]]*\]\((?P<image>[^)]*)\))?",
    re.MULTILINE | re.DOTALL,
)
DECIMAL = re.compile(r"(-?\d+\.\d+)")
PROGRAMS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]


def script_of(text, language="python"):
    """Blank everything but a language's blocks, so that a traceback gives the page's own lines."""
    lines = [""] * (text.count("\n") + 1)
    for block in BLOCK.finditer(text):
        if block[2] == language:
            first = text.count("\n", 0, block.start(3))
            for number, line in enumerate(block[3].splitlines(), first):
                lines[number] = line.removeprefix(block[1])
    return "\n".join(lines)


def commands_of(text):
    """Return the shell lines that call one of our programs, as lists of words."""
    lines = script_of(text, "sh").replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("widemargin")]


PAGES = {
    path.relative_to(ROOT).as_posix().removeprefix("docs/"): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
SCRIPTS = {page: script_of(text) for page, text in PAGES.items() if page != "guide.md"}
# These pages show all that they print, so it is compared.
SHOWN = {
    "certificate.md",
    "estimators.md",
    "features.md",
    "kernels.md",
    "linear.md",
    "recipes.md",
    "scikit-learn.md",
    "tuning.md",
}
GUIDE = list(EXAMPLE.finditer(PAGES["guide.md"]))


def line_of(example):
    return example.string.count("\n", 0, example.start()) + 1


def run_alone(example):
    """Run an example of the guide in a fresh namespace, on the page's own line numbers."""
    exec(compile("\n" * line_of(example) + example["code"], ROOT / "docs/guide.md", "exec"), {})


def as_shown(printed, shown):
    """Forgive 1 in a decimal's last place, since another processor may round it the other way."""
    pieces, expected = DECIMAL.split(printed), DECIMAL.split(shown)
    for place in range(1, min(len(pieces), len(expected)), 2):
        unit = 10.0 ** -len(expected[place].partition(".")[2])
        if abs(float(pieces[place]) - float(expected[place])) < 1.5 * unit:
            pieces[place] = expected[place]
    return "".join(pieces)


@pytest.mark.parametrize("example", GUIDE, ids=lambda example: f"line{line_of(example)}")
def test_a_block_of_the_guide_stands_alone_and_prints_what_is_shown(example, monkeypatch, capsys):
    plt.switch_backend("Agg")
    monkeypatch.setattr(plt, "show", plt.close)
    run_alone(example)
    assert example["output"]
    assert as_shown(capsys.readouterr().out, example["output"]) == example["output"]


@pytest.mark.parametrize("page", [name for name, script in SCRIPTS.items() if script.strip()])
def test_page_runs(page, tmp_path):
    if "import onnxruntime" in SCRIPTS[page]:
        pytest.importorskip("onnxruntime")
    script, folder = tmp_path / f"{Path(page).name}.py", tmp_path / "empty"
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
    if page in SHOWN:
        shown = "".join(example["output"] or "" for example in EXAMPLE.finditer(PAGES[page]))
        assert as_shown(run.stdout, shown) == shown


def write_the_readers_files():
    rows = [(n % 2, n % 2 + n / 50, n % 5) for n in range(30)]
    for name, target in [
        ("table.csv", "NAME"),
        ("penguins.csv", "species"),
        ("new.csv", "species"),
    ]:
        lines = [f"{target},a,b", *(f"{'xy'[label]},{a},{b}" for label, a, b in rows)]
        Path(name).write_text("\n".join(lines) + "\n")
    loans = (
        f"{('good', 'bad')[label]},{a},c{n // 2},2024-01-{n + 1:02}\n"
        for n, (label, a, _) in enumerate(rows)
    )
    Path("loans.csv").write_text(text := f"status,amount,customer,day\n{''.join(loans)}")
    Path("later.csv").write_text(text)
    for name in ("data.txt", "train", "test"):
        Path(name).write_text("".join(f"{label} 1:{a} 2:{b}\n" for label, a, b in rows))


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if commands_of(text)])
def test_commands_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_the_readers_files()
    for program, *words in commands_of(PAGES[page]):
        words, output = (words[:-2], words[-1]) if ">" in words else (words, os.devnull)
        code = resolve_name(PROGRAMS[program])(words)
        printed = capsys.readouterr()
        assert code == 0, printed.err
        Path(output).write_text(printed.out, encoding="utf-8")


def test_no_example_hides_in_another_kind_of_block():
    for page, text in PAGES.items():
        assert {block[2] for block in BLOCK.finditer(text)} <= {"python", "sh", "text"}, page
        assert not re.search(r"```|~~~|>>> ", BLOCK.sub("", text)), page


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*?\]\((?:docs/)?(.*?)\)", PAGES["README.md"], re.MULTILINE))
    assert listed == {page for page in PAGES if "/" not in page} - {"README.md"} | {"api/index.md"}


def test_the_reference_lists_exactly_the_public_names():
    listed = {}
    for module, names in re.findall(r"^\|(.*?)\|.*\| (`.*`) \|$", PAGES["api/index.md"], re.M):
        if module.strip():
            current = listed[module.split("`")[1]] = set()
        current.update(names.split("`")[1::2])
    assert len(listed) == sum("\n::: " in text for text in PAGES.values()) > 0
    assert listed == {module: set(import_module(module).__all__) for module in listed}


def test_only_python_blocks_are_kept_and_on_their_own_lines():
    text = "Text\n```python\na = 1\n```\n```sh\nls\n```\n- item\n  ```python\n  b = a\n  ```\n"
    kept = {n: line for n, line in enumerate(script_of(text).splitlines(), 1) if line}
    assert kept == {3: "a = 1", 10: "b = a"}


def test_only_the_last_decimal_place_is_forgiven():
    assert as_shown("7 rows: 0.96, -1.0", "7 rows: 0.97, -1.1") == "7 rows: 0.97, -1.1"
    assert as_shown("8 rows: 0.95, 1.1", "7 rows: 0.97, -1.1") == "8 rows: 0.95, 1.1"

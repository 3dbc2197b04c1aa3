"""The benchmarks page, in which each suite owns the part between its two marks."""

import re


def section(suite, title, body, setting):
    return f"## {title}\n\n{body}\n\n`python -m benchmarks {suite}` on {setting}"


def publish(path, suite, text):
    """Replace a suite's section, or add it at the end. The rest of the page stays as it is."""
    begin, end = f"<!-- begin {suite} -->", f"<!-- end {suite} -->"
    marked = f"{begin}\n{text}\n{end}"
    old = path.read_text(encoding="utf-8") if path.exists() else "# Benchmarks\n"
    pattern = f"{re.escape(begin)}.*?{re.escape(end)}"
    new, found = re.subn(pattern, lambda _: marked, old, flags=re.DOTALL)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(new if found else f"{old.rstrip()}\n\n{marked}\n", encoding="utf-8")

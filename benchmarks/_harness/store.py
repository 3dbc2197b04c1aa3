"""The latest result of each measurement, kept so that tuning need not wait for the peers."""

import json
from pathlib import Path


class Store:
    def __init__(self, path: Path, suite: str, reuse: bool):
        self._path, self._suite, self._reuse = path, suite, reuse

    def recall(self, key, limit):
        """Return an earlier result, unless it failed or was stopped sooner than it would be now."""
        figures = self._read().get(f"{self._suite} | {key}") if self._reuse else None
        if not figures or "error" in figures:
            return None
        if "stopped" in figures and (limit is None or figures[figures["stopped"]] < limit):
            return None
        return figures

    def latest(self, suite, label, library):
        """Return what another suite measured under a label that starts so; {} if nothing."""
        start = f"{suite} | {label}"
        found = [
            f for k, f in self._read().items() if k.startswith(start) and f"| {library} |" in k
        ]
        return found[-1] if found else {}

    def keep(self, key, figures):
        results = {**self._read(), f"{self._suite} | {key}": figures}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(".draft")
        draft.write_text(json.dumps(results, indent=1))
        draft.replace(self._path)

    def _read(self):
        return json.loads(self._path.read_text()) if self._path.exists() else {}

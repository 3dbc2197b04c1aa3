"""The --report flag."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from widemargin._cli.console import check_destination, note
from widemargin._cli.dataset import Dataset
from widemargin._extras import require
from widemargin._inspection.scores import Outcome

if TYPE_CHECKING:
    from widemargin._cli.fitting import Fitted
    from widemargin._cli.understand import Understood


def check(path: Path, *others: str | Path) -> None:
    check_destination(path, *others)
    for module in ("matplotlib", "jinja2"):
        require(module, extra="plot", purpose="--report")


def of_training(path: Path, file: str, found: "Understood", fitted: "Fitted") -> None:
    data, model = found.data, fitted.model
    _write(
        path,
        data,
        title=f"Predicting {found.recipe.target or 'the labels'} from {Path(file).name}",
        model=model,
        outcome=fitted.held_out
        or Outcome.of(model, data.X, data.y, data.weights, found.recipe.guess),
        scope="held out" if fitted.held_out else "training",
        search=fitted.search,
    )


def of_evaluation(path: Path, file: str, model: Any, data: Dataset, outcome: Outcome) -> None:
    title = f"Evaluation on {Path(file).name}"
    _write(path, data, title=title, model=model, outcome=outcome, scope="given")


def _write(path: Path, data: Dataset, **more: Any) -> None:
    from widemargin.plot._report import write
    from widemargin.plot._report_parts import Contents

    write(Contents(X=data.X, y=data.y, weights=data.weights, lines=data.lines, **more), path)
    note(f"Wrote the report to {path}.")

"""The commands and their help. Each loads its work when it runs, so that help is quick."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from widemargin import __version__
from widemargin._cli.console import RUN_SUMMARY
from widemargin._cli.flags import (
    POSITIVE,
    AnswerFlags,
    ColumnFlags,
    DecisionFlags,
    FileFlags,
    ModelFlags,
    Switch,
    Texts,
    Threshold,
    TrainFlags,
    ValidationFlags,
)

app = App(
    name="widemargin",
    version=__version__,
    help="""Train and use support vector machines, from a table or an svmlight file.

    Start with: widemargin train data.csv --target NAME -o model.wm

    Exit codes: 0 done, 1 bad input, 2 bad flags, 3 not shown optimal, 4 not separable.
    """,
)

Data = Annotated[str, Parameter(allow_leading_hyphen=True)]
Json = Annotated[Switch, Parameter(help="Give the result as JSON.")]
Report = Annotated[Path | None, Parameter(help="Also write a report, as one HTML page.")]
Target = Annotated[
    str | None,
    Parameter(
        alias="-t", help="The column of true answers, if it has another name than in training."
    ),
]
OtherThreshold = Annotated[
    Threshold,
    Parameter(help="LABEL=P, or P: the probability threshold to use in place of the model's own."),
]
_OUTPUT = Parameter(alias="-o", allow_leading_hyphen=True)
_FILE, _COLUMNS, _MODEL = FileFlags(), ColumnFlags(), ModelFlags()
_VALIDATION, _DECISIONS, _ANSWERS = ValidationFlags(), DecisionFlags(), AnswerFlags()


@app.command(sort_key=1)
def train(
    data: Data,
    /,
    *,
    output: Annotated[Path, _OUTPUT] = Path("model.wm"),
    report: Report = None,
    json: Json = False,
    columns: ColumnFlags = _COLUMNS,
    validation: ValidationFlags = _VALIDATION,
    decisions: DecisionFlags = _DECISIONS,
    model: ModelFlags = _MODEL,
    file: FileFlags = _FILE,
) -> int:
    """Prepare the data, tune a model, score it on held-out rows and save it.

    Parameters
    ----------
    data
        CSV, TSV, Excel, Parquet or svmlight, perhaps compressed; - for standard input.
    output
        Where to save the model, together with its encoding of the columns.
    """
    from widemargin._cli.train import run

    flags = TrainFlags(columns, validation, decisions, model, file)
    return run(data, output, report, flags, as_json=json)


@app.command(sort_key=2)
def predict(
    model: Path,
    data: Data,
    /,
    *,
    output: Annotated[Path | None, _OUTPUT] = None,
    threshold: OtherThreshold = None,
    json: Json = False,
    answers: AnswerFlags = _ANSWERS,
    file: FileFlags = _FILE,
) -> None:
    """Write a prediction for each row, as CSV.

    Parameters
    ----------
    model
        A saved model.
    data
        Rows with the columns used in training, in any order; - for standard input.
    output
        A file to write in place of standard output: .csv, .tsv, .xlsx or .json.
    """
    from widemargin._cli.predict import run

    run(model, data, output, threshold, answers, file, as_json=json)


@app.command(sort_key=3)
def evaluate(
    model: Path,
    data: Data,
    /,
    *,
    target: Target = None,
    threshold: OtherThreshold = None,
    normal: Texts = (),
    report: Report = None,
    json: Json = False,
    file: FileFlags = _FILE,
) -> None:
    """Score a model on rows whose answers are known.

    Parameters
    ----------
    model
        A saved model.
    data
        Rows with their answers; - for standard input.
    normal
        For a model of anomalies, a label that marks the normal rows. Repeatable.
    """
    from widemargin._cli.evaluate import run

    run(model, data, report, file, target=target, threshold=threshold, normal=normal, as_json=json)


@app.command(sort_key=4)
def inspect(model: Path, /, *, json: Json = False) -> None:
    """Show what a model is, what it needs and how it scored.

    Parameters
    ----------
    model
        A saved model.
    """
    from widemargin._cli.check import inspect

    inspect(model, as_json=json)


@app.command(sort_key=5)
def verify(
    model: Path,
    data: Data,
    /,
    *,
    target: Target = None,
    json: Json = False,
    file: FileFlags = _FILE,
) -> int:
    """Recheck, without the solver, that a model is the optimum for its training data.

    Parameters
    ----------
    model
        A saved model.
    data
        The training rows, in their order; - for standard input.
    """
    from widemargin._cli.check import verify

    return verify(model, data, target, file, as_json=json)


@app.command(sort_key=6)
def convert(
    model: Path,
    output: Path,
    /,
    *,
    to: Literal["widemargin", "libsvm", "onnx", "c"] | None = None,
    n_features: Annotated[int | None, POSITIVE] = None,
    compress: Annotated[float | None, POSITIVE] = None,
    data: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    name: str | None = None,
) -> None:
    """Write a model in another format.

    Parameters
    ----------
    model
        A model file of widemargin or of LIBSVM.
    output
        The file to write.
    to
        The format. By default it follows the name: .wm, .model or .libsvm, .onnx, .c.
    n_features
        The number of columns, which a LIBSVM model does not state.
    compress
        Keep at most this many support vectors, or a share of them such as 0.2.
    data
        With --compress, a file of rows like those to be predicted. Their scores change least.
    name
        The prefix of every name in a C file. By default it is "model".
    """
    from widemargin._cli.convert import run

    run(model, output, to, n_features=n_features, compress=compress, data=data, name=name)


# It is only listed here: the words after it are another program's, which must not be parsed.
app.command(App(name="run", help=RUN_SUMMARY, sort_key=7))

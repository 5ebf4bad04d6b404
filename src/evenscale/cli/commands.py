"""The commands and their options. Heavy imports wait until a command runs, so that `--help` is quick."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from evenscale import __version__
from evenscale.cli.choices import Dropping, Learning, Reading, Target, Texts, Threshold

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

Files = Annotated[list[str], Argument(metavar="FILE...", help="Tables or patterns, read as one. - is standard input.")]
SavedScaler = Annotated[Path, Argument(metavar="SCALER", help="A scaler.json.")]
OutputTable = Annotated[
    Path, Option("--output", "-o", help="The extension sets the format. - is CSV on standard output.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, with every number.")]


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command. A parameter whose type is one of `choices` stands for all of that class's options."""
    own = signature(function).parameters
    groups = {name: own[name].annotation for name in own if own[name].annotation in (Learning, Dropping, Reading)}

    @wraps(function)
    def gathered(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{field: options.pop(field) for field in signature(group).parameters})
        function(**options)

    flat = [
        item
        for name in own
        for item in (signature(groups[name]).parameters.values() if name in groups else [own[name]])
    ]
    gathered.__signature__ = Signature([item.replace(kind=Parameter.KEYWORD_ONLY) for item in flat])  # type: ignore[attr-defined]
    gathered.__annotations__ = {item.name: item.annotation for item in flat}
    return app.command(function.__name__.rstrip("_"))(gathered)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"evenscale {__version__}")
        raise typer.Exit


@app.callback()
def _evenscale(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Put the columns of a table on comparable scales, learning from training rows only."""


@command
def scale(
    files: Files,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Gets the tables, scaler.json and report.html.")
    ],
    *,
    test_size: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of rows to hold out; 0 skips the split.", show_default="0.2"),
    ] = None,
    test: Annotated[str | None, Option(metavar="FILE", help="Ready test rows, instead of a split.")] = None,
    order_by: Annotated[str | None, Option(metavar="COL", help="Hold out the latest rows by this column.")] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Fixes the random split.")] = 0,
    no_report: Annotated[bool, Option("--no-report", help="Write no report.html.")] = False,
    learning: Learning,
    dropping: Dropping,
    reading: Reading,
) -> None:
    """Split a table, learn from the training rows, and scale both parts."""
    from evenscale.cli import jobs
    from evenscale.cli.splitting.split import Split

    jobs.scale(
        files, output, Split.of(test_size, test, order_by, seed), learning, dropping, reading, report=not no_report
    )


@command
def fit(
    files: Files,
    output: Annotated[Path, Option("--output", "-o", metavar="SCALER", help="Where to save the scaler.")],
    learning: Learning,
    dropping: Dropping,
    reading: Reading,
) -> None:
    """Learn a scaler from all the rows given."""
    from evenscale.cli import jobs

    jobs.fit(files, output, learning, dropping, reading)


@command
def transform(scaler: SavedScaler, files: Files, output: OutputTable = Path("-"), *, reading: Reading) -> None:
    """Scale rows with a saved scaler."""
    from evenscale.cli import jobs

    jobs.apply(scaler, files, output, reading, inverse=False)


@command
def inverse(scaler: SavedScaler, files: Files, output: OutputTable = Path("-"), *, reading: Reading) -> None:
    """Bring any scaled columns back to their own units."""
    from evenscale.cli import jobs

    jobs.apply(scaler, files, output, reading, inverse=True)


@command
def explain(scaler: SavedScaler, json: Json = False) -> None:
    """Say what a saved scaler does to each column, and why."""
    from evenscale.cli.display import explain

    explain(scaler, as_json=json)


@command
def compare(
    files: Files,
    *,
    target: Target = None,
    model: Annotated[
        str | None,
        Option(metavar="KIND", help="knn, centroid, svm, linear, neural or tree; with no target, kmeans or pca."),
    ] = None,
    method: Annotated[
        list[str] | None, Option(metavar="M", help="A method to try, in place of the usual ones. Repeatable.")
    ] = None,
    scoring: Annotated[str | None, Option(metavar="NAME", help="A scikit-learn scorer, such as roc_auc.")] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="For cross-validation.")] = 5,
    keep: Annotated[list[str] | None, Option(metavar="COL", help="Hide a column from the model. Repeatable.")] = None,
    text: Texts = None,
    json: Json = False,
    reading: Reading,
) -> None:
    """Score a model with no scaling and with each method."""
    from evenscale.cli import advising

    learning = Learning(target, keep=keep, text=text)
    advising.compare(files, learning, model, method or (), scoring, folds, reading, as_json=json)


@command
def map_(
    files: Files,
    *,
    target: Target = None,
    threshold: Threshold = None,
    keep: Annotated[Literal["independent", "cover", "fewest"], Option(help="Which features stay.")] = "independent",
    method: Annotated[Literal["pearson", "spearman"], Option(help="The kind of correlation.")] = "pearson",
    ignore: Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out. Repeatable.")] = None,
    text: Texts = None,
    json: Json = False,
    reading: Reading,
) -> None:
    """Find redundant features, and say which to drop."""
    from evenscale.cli import advising

    learning = Learning(target, keep=ignore, text=text)
    advising.map_features(files, learning, threshold, keep, method, reading, as_json=json)


@command
def check(scaler: SavedScaler, files: Files, json: Json = False, *, reading: Reading) -> None:
    """Compare new rows with the training rows. The exit status is 1 if they have drifted."""
    from evenscale.cli import advising

    if advising.check(scaler, files, reading, as_json=json):
        raise typer.Exit(1)


@command
def export(
    scaler: SavedScaler,
    to: Annotated[Literal["sql", "onnx"], Option(help="What to write.")],
    output: Annotated[Path | None, Option("--output", "-o", help="SQL goes to standard output by default.")] = None,
    table: Annotated[str, Option(metavar="NAME", help="The table that the query reads.")] = "data",
    dialect: Annotated[Literal["duckdb", "postgres", "sqlite", "spark"], Option(help="The query's engine.")] = "duckdb",
    inverse: Annotated[bool, Option("--inverse", help="Bring scaled columns back to their own units.")] = False,
    column: Annotated[
        list[str] | None, Option(metavar="COL", help="Repeat it for each of the table's columns, if they differ.")
    ] = None,
) -> None:
    """Write a saved scaler as a SQL query or an ONNX model."""
    from evenscale.cli import exporting

    exporting.export(scaler, to, output, table, dialect, column, inverse=inverse)

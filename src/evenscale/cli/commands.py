"""The commands and their options. Heavy imports wait until a command runs, so that `--help` is quick."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from evenscale import __version__
from evenscale.cli.choices import Learning, Reading

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

Files = Annotated[list[str], Argument(metavar="FILE...", help="Tables or patterns, read as one. - is standard input.")]
SavedScaler = Annotated[Path, Argument(metavar="SCALER", help="A scaler.json.")]
OutputTable = Annotated[
    Path, Option("--output", "-o", help="The extension sets the format. - is CSV on standard output.")
]


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command. A parameter of type `Learning` or `Reading` stands for all of that class's options."""
    own = signature(function).parameters
    groups = {name: own[name].annotation for name in own if own[name].annotation in (Learning, Reading)}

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
    return app.command()(gathered)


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
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Gets train, test and scaler.json.")],
    *,
    test_size: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of rows to hold out; 0 skips the split.", show_default="0.2"),
    ] = None,
    test: Annotated[str | None, Option(metavar="FILE", help="Ready test rows, instead of a split.")] = None,
    order_by: Annotated[str | None, Option(metavar="COL", help="Hold out the latest rows by this column.")] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Fixes the random split.")] = 0,
    # Part of the fixed interface, so scripts may pass it. No report is written with or without it.
    no_report: Annotated[bool, Option("--no-report", hidden=True)] = False,
    learning: Learning,
    reading: Reading,
) -> None:
    """Split a table, learn from the training rows, and scale both parts."""
    from evenscale.cli import jobs
    from evenscale.cli.split import Split

    jobs.scale(files, output, Split.of(test_size, test, order_by, seed), learning, reading)


@command
def fit(
    files: Files,
    output: Annotated[Path, Option("--output", "-o", metavar="SCALER", help="Where to save the scaler.")],
    learning: Learning,
    reading: Reading,
) -> None:
    """Learn a scaler from all the rows given."""
    from evenscale.cli import jobs

    jobs.fit(files, output, learning, reading)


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
def explain(
    scaler: SavedScaler, json: Annotated[bool, Option("--json", help="Print JSON, with every number.")] = False
) -> None:
    """Say what a saved scaler does to each column, and why."""
    from evenscale.cli.display import explain

    explain(scaler, as_json=json)

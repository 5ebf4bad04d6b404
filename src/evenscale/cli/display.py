"""Showing a plan."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from evenscale.core.plan import Plan
from evenscale.scaling import saved
from evenscale.scaling.explain import HEADINGS, Explanation


def explain(path: Path, *, as_json: bool) -> None:
    plan = saved.read(path).plan
    with until_reader_leaves():
        if as_json:
            print(json.dumps(Explanation(plan).to_dicts(), indent=1))
        else:
            show_plan(plan, sys.stdout)
        sys.stdout.flush()


def show(result: Any, *, as_json: bool) -> None:
    """A result that prints as a table, and has `to_dict`."""
    with until_reader_leaves():
        print(json.dumps(result.to_dict(), indent=1) if as_json else result, flush=True)


def show_plan(plan: Plan, stream: TextIO) -> None:
    """Wrapped to fit a terminal, and one line for each column anywhere else."""
    explanation = Explanation(plan)
    if not stream.isatty():
        print(explanation, file=stream)
        return
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(heading, overflow="fold") for heading in HEADINGS), box=None, pad_edge=False)
    for row in explanation.values():
        table.add_row(*map(Text, row.cells()))  # As Text, a name is never read as markup.
    Console(file=stream).print(table)


@contextmanager
def until_reader_leaves() -> Iterator[None]:
    """A pipe that closes early, as into `head`, is no failure."""
    try:
        yield
    except OSError as error:
        # Polars reports it as a plain OSError.
        if not isinstance(error, BrokenPipeError) and "Broken pipe" not in str(error):
            raise

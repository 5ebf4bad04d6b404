"""Putting every batch through a plan and into the output files."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from evenscale.cli.results import result_of
from evenscale.cli.rows import Portion, Rows
from evenscale.core.plan import Plan
from evenscale.errors import UnseenCategoryWarning
from evenscale.files.names import pick
from evenscale.files.write import Encoder, Piece, TableWriter

# Enough to fill a message.
_MOST_UNSEEN = 1000


class Job(NamedTuple):
    """`order` lists columns that should come first, in that order."""

    plan: Plan
    inverse: bool = False
    order: Sequence[str] = ()


class _Done(NamedTuple):
    parts: list[pl.DataFrame | Piece]
    names: list[str]
    unseen: list[UnseenCategoryWarning]


def write_results(job: Job, rows: Rows, writers: Sequence[TableWriter]) -> list[str]:
    """Rows that are held out go to the second writer. Returns the names of the columns."""
    work = partial(_work, job, [writer.encoder for writer in writers], rows.pool.remote)
    unseen: dict[str, UnseenCategoryWarning] = {}
    for done in rows.pool.map(work, list(enumerate(rows.portions)), "Writing"):
        for writer in writers:
            writer.add(done.parts.pop(0))
        for new in done.unseen:
            old = unseen.get(new.column) or UnseenCategoryWarning(new.column, (), 0)
            labels = list(dict.fromkeys([*old.labels, *new.labels]))[:_MOST_UNSEEN]
            unseen[new.column] = UnseenCategoryWarning(new.column, labels, old.rows + new.rows)
    for warning in unseen.values():
        warnings.warn(warning, stacklevel=1)
    return done.names


def _work(job: Job, encoders: Sequence[Encoder], remote: bool, numbered: tuple[int, Portion]) -> _Done:
    (sheet, held), unseen = numbered[1].load(), list[UnseenCategoryWarning]()
    result = result_of(job.plan, sheet, unseen.append, inverse=job.inverse, textual=encoders[0].textual)
    if job.order:
        result = pick(result, dict.fromkeys([*(name for name in job.order if name in result), *result.columns]))
    frames = [result] if held is None else [result.filter(~held), result.filter(held)]
    parts = [
        encoder.piece(frame, first=not numbered[0]) if remote else frame
        for encoder, frame in zip(encoders, frames, strict=True)
    ]
    return _Done(parts, result.columns, unseen)

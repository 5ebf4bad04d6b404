"""Putting every batch through a plan and into the output files."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from evenscale.cli.batches.rows import Portion, Rows
from evenscale.cli.batches.sampling import RowSample
from evenscale.cli.results import result_of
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
    sampled: bool = False


class Written(NamedTuple):
    """The names of the columns and, if the job asked, a sample of each writer's rows as they were read."""

    names: list[str]
    samples: list[RowSample]


class _Done(NamedTuple):
    parts: list[pl.DataFrame | Piece]
    written: Written
    unseen: list[UnseenCategoryWarning]


def write_results(job: Job, rows: Rows, writers: Sequence[TableWriter]) -> Written:
    """Rows that are held out go to the second writer."""
    work = partial(_work, job, [writer.encoder for writer in writers], rows.pool.remote)
    unseen: dict[str, UnseenCategoryWarning] = {}
    samples: list[RowSample] = []
    for done in rows.pool.map(work, list(enumerate(rows.portions)), "Writing"):
        for writer in writers:
            writer.add(done.parts.pop(0))
        samples = list(map(RowSample.merge, samples, done.written.samples)) or done.written.samples
        for new in done.unseen:
            old = unseen.get(new.column) or UnseenCategoryWarning(new.column, (), 0)
            labels = list(dict.fromkeys([*old.labels, *new.labels]))[:_MOST_UNSEEN]
            unseen[new.column] = UnseenCategoryWarning(new.column, labels, old.rows + new.rows)
    for warning in unseen.values():
        warnings.warn(warning, stacklevel=1)
    return Written(done.written.names, samples)


def _work(job: Job, encoders: Sequence[Encoder], remote: bool, numbered: tuple[int, Portion]) -> _Done:
    (sheet, held), unseen = numbered[1].load(), list[UnseenCategoryWarning]()
    result = result_of(job.plan, sheet, unseen.append, inverse=job.inverse, textual=encoders[0].textual)
    if job.order:
        result = pick(result, dict.fromkeys([*(name for name in job.order if name in result), *result.columns]))
    masks = [None] if held is None else [~held, held]
    frames = [result if mask is None else result.filter(mask) for mask in masks]
    samples = [RowSample.of(sheet.values, mask, numbered[0]) for mask in masks if job.sampled]
    parts = [
        encoder.piece(frame, first=not numbered[0]) if remote else frame
        for encoder, frame in zip(encoders, frames, strict=True)
    ]
    return _Done(parts, Written(result.columns, samples), unseen)

"""What the commands that learn and apply a scaler do."""

import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from evenscale.cli.batches.rows import Rows, without_row
from evenscale.cli.choices import Dropping, Learning, Reading
from evenscale.cli.destinations import refuse_overwriting, write_bytes, writing
from evenscale.cli.display import show_plan
from evenscale.cli.learning import Learned, learn, load_plan, open_for_learning
from evenscale.cli.outputs import Job, write_results
from evenscale.cli.parsing import find_name
from evenscale.cli.results import expectations_of
from evenscale.cli.splitting.split import Split
from evenscale.cli.workspace import workspace
from evenscale.core.plan import Plan
from evenscale.errors import SettingsError, listing, printable
from evenscale.files.atomic import replacing
from evenscale.files.sources import expand, extension_of
from evenscale.files.write import can_write, require_writable, writing_table
from evenscale.tables.base import Table


def scale(
    files: Sequence[str],
    folder: Path,
    split: Split,
    learning: Learning,
    dropping: Dropping,
    reading: Reading,
    *,
    report: bool,
) -> None:
    paths, test_paths = expand(files), expand([split.test_file] if split.test_file else [])
    if folder.exists() and not folder.is_dir():
        raise SettingsError(f"{folder} is a file, but the outputs need a folder.")
    with workspace(reading, folder) as space:
        rows, settings, target = open_for_learning(space, paths, learning, split.order_by if split.share else None)
        extension = extension_of(paths[0]) if can_write(paths[0]) and paths[0].suffix else f".{rows.first.format}"
        train_path, test_path = folder / f"train{extension}", folder / f"test{extension}"
        tables = [train_path, test_path] if split.share or test_paths else [train_path]
        report_path = folder / "report.html"
        outputs = [*tables, folder / "scaler.json", *[report_path] * report]
        refuse_overwriting([*paths, *test_paths], outputs)

        how = f"from {split.test_file}"
        if split.order_by is not None:
            find_name(split.order_by, rows.names)
        if split.share:
            rows, how = rows.split(split, target, space.scratch)
        learned = learn(rows, settings, target, dropping)
        plan = learned.plan
        later = space.open(test_paths, expectations_of(plan, inverse=False), plan.missing) if test_paths else None

        test_rows = _write_all(learned, rows, later, outputs, space.scratch, paths[0].name if report else None)
    for stale in (test_path, report_path):
        if stale not in outputs and stale.exists():
            warnings.warn(f"{stale} is from an earlier run, and does not go with the new scaler.", stacklevel=1)
    held_out = f" and held out {test_rows} ({how})" if test_path in tables else ""
    _tell(plan, f"Learned from {plan.rows} rows{held_out}. Wrote {', '.join(map(str, outputs))}.")


def fit(files: Sequence[str], output: Path, learning: Learning, dropping: Dropping, reading: Reading) -> None:
    paths = expand(files)
    refuse_overwriting(paths, [output])
    with workspace(reading, output) as space:
        learned = learn(*open_for_learning(space, paths, learning), dropping)
    write_bytes(output, learned.encoded())
    _tell(learned.plan, f"Learned from {learned.plan.rows} rows. Wrote {output}.")


def apply(scaler: Path, files: Sequence[str], output: Path, reading: Reading, *, inverse: bool) -> None:
    paths = expand(files)
    require_writable(output)
    refuse_overwriting([scaler, *paths], [output])
    plan, _ = load_plan(scaler, reading)
    expectations = expectations_of(plan, inverse=inverse)
    with workspace(reading, output) as space:
        rows = space.open(paths, expectations, plan.missing)
        with writing(output) as draft, writing_table(draft, space.scratch) as writer:
            write_results(Job(plan, inverse), rows, [writer])
    if inverse and plan.named and (unknown := [name for name in rows.names if name not in expectations.columns]):
        warnings.warn(f"The scaler does not know {listing(unknown)}, which is passed through as it is.", stacklevel=1)


def _write_all(
    learned: Learned, rows: Rows, later: Rows | None, outputs: Sequence[Path], scratch: Path, title: str | None
) -> int:
    """`outputs` are the tables, the scaler and, given a `title`, the report. Returns the last table's rows."""
    plan, report = learned.plan, title is not None
    with replacing(outputs) as drafts:
        *tables, scaler = drafts[:-1] if report else drafts
        with ExitStack() as stack:
            writers = [stack.enter_context(writing_table(draft, scratch)) for draft in tables]
            names, samples = write_results(Job(plan, sampled=report), rows, writers[:1] if later else writers)
            if later:  # A model reads columns by position, so both parts get one order.
                samples += write_results(Job(plan, order=names, sampled=report), later, writers[1:]).samples
        scaler.write_bytes(learned.encoded())
        if title is not None:
            shown = [sample.table(own.first) for sample, own in zip(samples, (rows, later or rows), strict=False)]
            drafts[-1].write_text(_page(learned, shown, writers[-1].rows, title), "utf-8")
    return writers[-1].rows


def _page(learned: Learned, tables: Sequence[Table], test_rows: int, title: str) -> str:
    from evenscale.page import report_page

    _, plan, profile, redundancy = learned
    with without_row():
        return report_page(
            plan,
            *tables,
            train_rows=plan.rows,
            test_rows=test_rows,
            redundancy=redundancy,
            profile=profile,
            title=title,
        )


def _tell(plan: Plan, summary: str) -> None:
    show_plan(plan, sys.stderr)
    print(f"\n{printable(summary)}", file=sys.stderr)

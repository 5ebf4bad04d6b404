"""What each command does."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from msgspec.structs import replace

from evenscale.cli.choices import Learning, Reading
from evenscale.cli.display import show_plan, until_reader_leaves
from evenscale.cli.parsing import find_name, missing_codes, parse_assignments, parse_chain, read_options, settings_for
from evenscale.cli.results import expectations_of, result_of
from evenscale.cli.split import Split
from evenscale.core.plan import Plan
from evenscale.core.profile import Profile
from evenscale.errors import CellError, EvenscaleError, SettingsError, listing, printable
from evenscale.files.atomic import replacing
from evenscale.files.names import pick
from evenscale.files.options import Expected
from evenscale.files.read import Expectations, read_files
from evenscale.files.sheet import Sheet
from evenscale.files.sources import STANDARD_STREAM, expand, extension_of
from evenscale.files.write import can_write, is_text, require_writable, write_table
from evenscale.methods.base import Chain
from evenscale.scaling import saved
from evenscale.scaling.learn import plan_from
from evenscale.scaling.profiling import profile_of
from evenscale.scaling.settings import Settings
from evenscale.scaling.surveyor import Surveyor


def scale(files: Sequence[str], folder: Path, split: Split, learning: Learning, reading: Reading) -> None:
    paths, test_paths = expand(files), expand([split.test_file] if split.test_file else [])
    if folder.exists() and not folder.is_dir():
        raise SettingsError(f"{folder} is a file, but the outputs need a folder.")
    with _scratch() as scratch:
        sheet, settings = _read_for_learning(paths, learning, reading, scratch, split.order_by if split.share else None)
        extension = extension_of(paths[0]) if can_write(paths[0]) and paths[0].suffix else f".{sheet.format}"
        train_path, test_path, scaler_path = (
            folder / f"train{extension}",
            folder / f"test{extension}",
            folder / "scaler.json",
        )
        _refuse_overwriting(
            [*paths, *test_paths], [train_path, scaler_path, *[test_path] * bool(split.share or test_paths)]
        )

        held, how = _hold_out(sheet, split, learning.target)
        plan, profile = _learn(sheet, settings, held)
        scaled = result_of(plan, sheet, inverse=False, textual=is_text(train_path))
        parts = (
            {train_path: scaled} if held is None else {train_path: scaled.filter(~held), test_path: scaled.filter(held)}
        )
        if test_paths:
            later = read_files(
                test_paths, read_options(reading, plan.missing), expectations_of(plan, inverse=False), scratch
            )
            result = result_of(plan, later, inverse=False, textual=is_text(test_path))
            # A model reads columns by position, so both parts get one order.
            order = dict.fromkeys([*(name for name in scaled.columns if name in result), *result.columns])
            parts[test_path], how = pick(result, order), f"from {split.test_file}"

    with replacing([*parts, scaler_path]) as drafts:
        for frame, draft in zip(parts.values(), drafts, strict=False):
            write_table(frame, draft)
        drafts[-1].write_bytes(saved.encode(settings, plan, profile))
    if test_path not in parts and test_path.exists():
        warnings.warn(f"{test_path} is from an earlier run, and does not go with the new scaler.", stacklevel=1)
    held_out = f" and held out {parts[test_path].height} ({how})" if test_path in parts else ""
    _report(plan, f"Learned from {plan.rows} rows{held_out}. Wrote {', '.join(map(str, [*parts, scaler_path]))}.")


def fit(files: Sequence[str], output: Path, learning: Learning, reading: Reading) -> None:
    paths = expand(files)
    _refuse_overwriting(paths, [output])
    with _scratch() as scratch:
        sheet, settings = _read_for_learning(paths, learning, reading, scratch)
        plan, profile = _learn(sheet, settings, None)
    with _writing(output) as draft:
        text = saved.encode(settings, plan, profile)
        if str(draft) == STANDARD_STREAM:
            sys.stdout.buffer.write(text)
        else:
            draft.write_bytes(text)
    _report(plan, f"Learned from {plan.rows} rows. Wrote {output}.")


def apply(scaler: Path, files: Sequence[str], output: Path, reading: Reading, *, inverse: bool) -> None:
    paths = expand(files)
    require_writable(output)
    _refuse_overwriting([scaler, *paths], [output])
    plan = saved.read(scaler).plan
    plan = replace(plan, missing=(*plan.missing, *missing_codes(reading)))
    with _scratch() as scratch:
        sheet = read_files(paths, read_options(reading, plan.missing), expectations_of(plan, inverse=inverse), scratch)
        result = result_of(plan, sheet, inverse=inverse, textual=is_text(output))
    with _writing(output) as draft:
        write_table(result, draft)


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="evenscale-") as folder:
        yield Path(folder)


@contextmanager
def _writing(output: Path) -> Iterator[Path]:
    if str(output) == STANDARD_STREAM:
        with until_reader_leaves():
            yield output
    else:
        with replacing([output]) as (draft,):
            yield draft


def _refuse_overwriting(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    for output in outputs:
        if output.is_file() and any(path.is_file() and path.samefile(output) for path in inputs):
            raise SettingsError(f"{output} is also an input, and would be overwritten. Choose another output.")


def _read_for_learning(
    paths: list[Path], learning: Learning, reading: Reading, scratch: Path, order_by: str | None = None
) -> tuple[Sheet, Settings]:
    def expected(chain: Chain, otherwise: Expected) -> Expected:
        return "any" if chain[0].name in ("none", "onehot") else otherwise

    columns = {name: expected(chain, "number") for name, chain in parse_assignments(learning.column)}
    columns |= dict.fromkeys(
        [*filter(None, [learning.target, order_by]), *(learning.keep or ()), *(learning.by or ())], "any"
    )
    columns |= dict.fromkeys(learning.text or (), "text")
    expectations = Expectations(columns, expected(parse_chain(learning.method), "infer"))
    sheet = read_files(paths, read_options(reading, missing_codes(reading)), expectations, scratch)
    if sheet.values.is_empty():
        raise EvenscaleError(f"{paths[0]} has a header but no rows, so there is nothing to learn from.")
    return sheet, settings_for(learning, reading, sheet.values.columns)


def _hold_out(sheet: Sheet, split: Split, target_name: str | None) -> tuple[pl.Series | None, str]:
    names = sheet.values.columns
    target = None if target_name is None else sheet.values[find_name(target_name, names)]
    order = None
    if split.order_by is not None:
        # As typed, if that is plain: the number 1.2024 may have been the month 01.2024.
        order = sheet.as_text[name := find_name(split.order_by, names)]
        order = sheet.values[name] if sheet.values[name].dtype.is_integer() else order
    if not split.share:
        return None, ""
    try:
        held, how = split.held_out(sheet.values.height, target, order)
    except CellError as error:
        raise sheet.explained(error) from None
    return pl.Series(held), how


def _learn(sheet: Sheet, settings: Settings, held: pl.Series | None) -> tuple[Plan, Profile | None]:
    try:
        survey = Surveyor(sheet.table(None if held is None else ~held), settings).exact
        plan = plan_from(survey)
    except CellError as error:
        row = error.row if held is None else int(np.flatnonzero(~held.to_numpy())[error.row])
        raise sheet.explained(CellError(error.column, row, error.problem)) from None
    if not any(column.changes or column.kind in ("number", "flag") for column in plan.columns):
        kinds = listing(f"{column.name} ({column.kind})" for column in plan.columns)
        raise EvenscaleError(
            f"There is no numeric column to scale, and no category to encode. The columns are {kinds}."
        )
    return plan, profile_of(survey, plan).value


def _report(plan: Plan, summary: str) -> None:
    show_plan(plan, sys.stderr)
    print(f"\n{printable(summary)}", file=sys.stderr)

"""A plan applied to the rows of files, ready to be written."""

from collections.abc import Callable

import polars as pl

from evenscale.core.plan import ColumnPlan, Plan
from evenscale.errors import CellError, UnseenCategoryWarning
from evenscale.files.expectations import Expectations
from evenscale.files.names import nameless
from evenscale.files.options import Expected
from evenscale.files.sheet import Sheet
from evenscale.scaling.apply import Applier


def expectations_of(plan: Plan, *, inverse: bool) -> Expectations:
    """What the columns of a file must be, to go through the plan."""

    def expected(column: ColumnPlan) -> Expected:
        labels = column.categories or (
            [group[plan.by.index(column.name)] for group in plan.groups] if column.name in plan.by else ()
        )
        if column.changes and (inverse or not labels):
            return "number"
        if any(isinstance(label, str) for label in labels) or column.kind in ("date", "text"):
            return "text"
        return "infer" if column.kind == "flag" else "any"

    names = {
        name: expected(column) for column in plan.columns for name in (column.outputs if inverse else [column.name])
    }
    return Expectations(names, "any", in_order=True)


def result_of(
    plan: Plan, sheet: Sheet, on_unseen: Callable[[UnseenCategoryWarning], None], *, inverse: bool, textual: bool
) -> pl.DataFrame:
    """`textual` says that the result is for a text format."""
    applier, table = Applier(plan, on_unseen), sheet.table()
    try:
        result: pl.DataFrame = applier.inverse(table, tidy=True) if inverse else applier.transform(table)
    except CellError as error:
        raise sheet.explained(error) from None
    # The table knows its columns by the plan's names, even where they were matched by position.
    planned = dict(zip(sheet.values.columns, table.names, strict=True))
    originals = sheet.as_text if textual else sheet.as_typed

    def finished(series: pl.Series) -> pl.Series:
        name = planned.get(series.name, series.name)
        column = (applier.by_name if inverse else applier.by_output).get(name)
        cleared = (
            bool(plan.missing) and column is not None and column.kind in ("number", "flag") and series.dtype.is_float()
        )
        if column is None or not (column.changes or cleared):
            return originals[series.name]
        if not inverse and (column.indicators or column.categories):
            return nameless(series).cast(pl.Int8, strict=False)
        if series.dtype.is_float() and (inverse or column.kind == "flag"):
            return _without_point_zero(nameless(series), textual=textual, whole=column.encoding.unit == "integer")
        return series

    return pl.DataFrame({series.name: finished(series) for series in result})


def _without_point_zero(series: pl.Series, *, textual: bool, whole: bool) -> pl.Series:
    present = series.drop_nans()
    if (textual or whole) and ((present % 1 == 0) & (present.abs() < 2**53)).all():
        return series.fill_nan(None).cast(pl.Int64)
    if textual and (present % 1 == 0).any():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return series

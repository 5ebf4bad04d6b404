"""The report of a fitted scaler."""

from os import PathLike
from pathlib import Path
from typing import Any

from evenscale.errors import SettingsError
from evenscale.estimators.feature_map import FeatureMap
from evenscale.estimators.scaler import Scaler
from evenscale.files.atomic import replacing
from evenscale.page import report_page
from evenscale.plot.sample import plan_of
from evenscale.tables.wrap import as_table


def report(
    scaler: Scaler,
    data: Any,
    path: str | PathLike[str] = "report.html",
    test: Any = None,
    *,
    features: FeatureMap | None = None,
) -> Path:
    """Write one HTML file that shows what the scaler does to each column, and what needs attention.

    Parameters
    ----------
    data, test
        Unscaled rows: those that the scaler learned from, and any to hold against them.
    features
        A fitted map for the feature graph. By default, one is made from a sample of `data`.
    """
    if features is not None and not hasattr(features, "map_"):
        raise SettingsError("features must be a fitted FeatureMap. Call `fit` first.")
    plan, later = plan_of(scaler), None if test is None else as_table(test)
    page = report_page(plan, as_table(data), later, redundancy=features and features.map_, profile=scaler.profile_)
    with replacing([Path(path)]) as (draft,):
        draft.write_text(page, "utf-8")
    return Path(path)

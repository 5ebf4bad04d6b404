"""What the commands that look at rows, and write no table, do."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from evenscale.cli.choices import Learning, Reading
from evenscale.cli.display import show
from evenscale.cli.learning import correlations_of, load_plan, open_for_learning, plan_of_rows
from evenscale.cli.parsing import parse_chain
from evenscale.cli.results import expectations_of
from evenscale.cli.workspace import workspace
from evenscale.files.sources import expand
from evenscale.methods import Identity
from evenscale.redundancy.correlations import Measure
from evenscale.redundancy.graph import THRESHOLD, Keep, Redundancy


def compare(
    files: Sequence[str],
    learning: Learning,
    model: str | None,
    methods: Sequence[str],
    scoring: str | None,
    folds: int,
    reading: Reading,
    *,
    as_json: bool,
) -> None:
    from evenscale.advice.comparing import compare as comparing  # Imports scikit-learn.

    chains = {text: list(parse_chain(text)) for text in methods}
    with workspace(reading) as space:
        rows, settings, target = open_for_learning(space, expand(files), learning, predicts=True)
        with rows.sampled() as table:
            comparison = comparing.compare(
                table, target, model, methods=chains or comparing.METHODS, scoring=scoring, cv=folds, settings=settings
            )
    show(comparison, as_json=as_json)


def map_features(
    files: Sequence[str],
    learning: Learning,
    threshold: float | None,
    keep: Keep,
    measure: Measure,
    reading: Reading,
    *,
    as_json: bool,
) -> None:
    with workspace(reading) as space:
        rows, settings, target = open_for_learning(space, expand(files), learning)
        plain = replace(settings, chain=(Identity(),), categorical="keep")
        found = correlations_of(rows, plan_of_rows(rows, plain)[1], target, measure)
    show(Redundancy(found, THRESHOLD if threshold is None else threshold, keep), as_json=as_json)


def check(scaler: Path, files: Sequence[str], reading: Reading, *, as_json: bool) -> bool:
    """Returns whether the rows have drifted."""
    from evenscale.advice.drift.judge import judge_drift, require_profile
    from evenscale.advice.drift.tally import Tally

    paths, (plan, saved_profile) = expand(files), load_plan(scaler, reading)
    profile = replace(require_profile(saved_profile), missing=plan.missing)
    with workspace(reading) as space:
        rows = space.open(paths, expectations_of(plan, inverse=False), plan.missing)
        drift = judge_drift(profile, rows.reduce(partial(Tally.for_plan, plan, profile), "Checking"))
    show(drift, as_json=as_json)
    return drift.drifted

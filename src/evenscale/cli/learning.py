"""From files and options to a plan."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from evenscale.cli.batches.rows import Rows, without_row
from evenscale.cli.choices import Dropping, Learning, Reading
from evenscale.cli.parsing import find_name, missing_codes, parse_assignments, parse_chain, settings_for
from evenscale.cli.workspace import Workspace
from evenscale.core.plan import Plan
from evenscale.core.profile import Profile
from evenscale.errors import EvenscaleError, listing
from evenscale.files.expectations import Expectations
from evenscale.files.options import Expected
from evenscale.methods.auto import Tuned
from evenscale.methods.base import Chain
from evenscale.redundancy.correlations import Correlations, Measure, Pearson, correlate
from evenscale.redundancy.graph import THRESHOLD, Redundancy
from evenscale.redundancy.plans import planned_features, without_redundant
from evenscale.scaling import saved
from evenscale.scaling.learn import plan_from
from evenscale.scaling.passes import survey_in_passes
from evenscale.scaling.profiling import profile_of
from evenscale.scaling.settings import Settings
from evenscale.scaling.survey import Survey
from evenscale.scaling.surveyor import Surveyor


class Learned(NamedTuple):
    settings: Settings
    plan: Plan
    profile: Profile | None
    redundancy: Redundancy | None

    def encoded(self) -> bytes:
        return saved.encode(self.settings, self.plan, self.profile)


def open_for_learning(
    space: Workspace, paths: Sequence[Path], learning: Learning, order_by: str | None = None, *, predicts: bool = False
) -> tuple[Rows, Settings, str | None]:
    """The rows, the settings, and the target as the files spell it.

    If a model `predicts` the target, a stray word among its numbers is an error, and does not make it classes.
    """

    def expected(chain: Chain, otherwise: Expected) -> Expected:
        return "any" if chain[0].name in ("none", "onehot") else otherwise

    columns = {name: expected(chain, "number") for name, chain in parse_assignments(learning.column)}
    columns |= dict.fromkeys(
        [*filter(None, [learning.target, order_by]), *(learning.keep or ()), *(learning.by or ())], "any"
    )
    if learning.target and (predicts or parse_chain(learning.method)[0].name == "tuned"):
        columns[learning.target] = "infer"
    columns |= dict.fromkeys(learning.text or (), "text")
    expectations = Expectations(columns, expected(parse_chain(learning.method), "infer"))
    rows = space.open(paths, expectations, missing_codes(space.reading))
    if rows.first.values.is_empty() and len(rows.portions) == 1:
        raise EvenscaleError(f"{paths[0]} has a header but no rows, so there is nothing to learn from.")
    target = None if learning.target is None else find_name(learning.target, rows.names)
    return rows, settings_for(learning, space.reading, rows.names), target


def learn(rows: Rows, settings: Settings, target: str | None, dropping: Dropping) -> Learned:
    tuning = None
    if isinstance(settings.chain[0], Tuned):
        from evenscale.advice.tuning.tune import tune  # Imports scikit-learn.

        with rows.sampled() as table:
            tuning = tune(table, target, settings)
    survey, plan = plan_of_rows(rows, tuning.settings if tuning else settings)
    if not any(column.changes or column.kind in ("number", "flag") for column in plan.columns):
        kinds = listing(f"{column.name} ({column.kind})" for column in plan.columns)
        raise EvenscaleError(
            f"There is no numeric column to scale, and no category to encode. The columns are {kinds}."
        )
    plan, redundancy = tuning.finish(plan) if tuning else plan, None
    if dropping.drop_redundant and planned_features(plan):
        threshold = THRESHOLD if dropping.threshold is None else dropping.threshold
        redundancy = Redundancy(correlations_of(rows, plan, target, "pearson"), threshold)
        plan = without_redundant(plan, redundancy)
    return Learned(settings, plan, profile_of(survey, plan).value, redundancy)


def plan_of_rows(rows: Rows, settings: Settings) -> tuple[Survey, Plan]:
    """A table of one batch is learned exactly, and a longer one from sketches."""
    if len(rows.portions) == 1:
        with rows.portions[0].training() as table:
            return (survey := Surveyor(table, settings).exact), plan_from(survey)
    with without_row():
        return (survey := survey_in_passes(rows, settings)), plan_from(survey)


def correlations_of(rows: Rows, plan: Plan, target: str | None, measure: Measure) -> Correlations:
    if not (names := planned_features(plan)):
        raise EvenscaleError(f"There is no numeric feature among {listing(rows.names)}.")
    if len(rows.portions) == 1:
        with rows.portions[0].training() as table:
            return correlate(table, names, target, plan.missing, measure)
    if measure != "pearson":
        raise EvenscaleError("Spearman's ranks need all rows at once, and this table is too long. Use Pearson's.")
    found = rows.reduce(partial(Pearson.of, names=names, target=target, missing=plan.missing), "Correlating")
    assert found is not None
    return found.finished()


def load_plan(path: Path, reading: Reading) -> tuple[Plan, Profile | None]:
    """The command's missing codes join the saved ones."""
    contents = saved.read(path)
    return replace(contents.plan, missing=(*contents.plan.missing, *missing_codes(reading))), contents.profile

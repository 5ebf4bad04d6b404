"""From files and options to a plan."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evenscale.cli.choices import Learning
from evenscale.cli.parsing import missing_codes, parse_assignments, parse_chain, settings_for
from evenscale.cli.rows import Rows
from evenscale.cli.workspace import Workspace
from evenscale.core.plan import Plan
from evenscale.core.profile import Profile
from evenscale.errors import CellError, EvenscaleError, listing
from evenscale.files.expectations import Expectations
from evenscale.files.options import Expected
from evenscale.methods.base import Chain
from evenscale.scaling import saved
from evenscale.scaling.learn import plan_from
from evenscale.scaling.passes import survey_in_passes
from evenscale.scaling.profiling import profile_of
from evenscale.scaling.settings import Settings
from evenscale.scaling.surveyor import Surveyor


class Learned(NamedTuple):
    settings: Settings
    plan: Plan
    profile: Profile | None

    def encoded(self) -> bytes:
        return saved.encode(self.settings, self.plan, self.profile)


def open_for_learning(
    space: Workspace, paths: Sequence[Path], learning: Learning, order_by: str | None = None
) -> tuple[Rows, Settings]:
    def expected(chain: Chain, otherwise: Expected) -> Expected:
        return "any" if chain[0].name in ("none", "onehot") else otherwise

    columns = {name: expected(chain, "number") for name, chain in parse_assignments(learning.column)}
    columns |= dict.fromkeys(
        [*filter(None, [learning.target, order_by]), *(learning.keep or ()), *(learning.by or ())], "any"
    )
    columns |= dict.fromkeys(learning.text or (), "text")
    expectations = Expectations(columns, expected(parse_chain(learning.method), "infer"))
    rows = space.open(paths, expectations, missing_codes(space.reading))
    if rows.first.values.is_empty() and len(rows.portions) == 1:
        raise EvenscaleError(f"{paths[0]} has a header but no rows, so there is nothing to learn from.")
    return rows, settings_for(learning, space.reading, rows.names)


def learn(rows: Rows, settings: Settings) -> Learned:
    """A table of one batch is learned exactly, and a longer one from sketches."""
    if len(rows.portions) == 1:
        with rows.portions[0].training() as table:
            plan = plan_from(survey := Surveyor(table, settings).exact)
    else:
        try:
            plan = plan_from(survey := survey_in_passes(rows, settings))
        except CellError as error:  # Its row counts training rows only, which would mislead.
            raise EvenscaleError(f"Column {error.column!r}: {error.problem}") from None
    if not any(column.changes or column.kind in ("number", "flag") for column in plan.columns):
        kinds = listing(f"{column.name} ({column.kind})" for column in plan.columns)
        raise EvenscaleError(
            f"There is no numeric column to scale, and no category to encode. The columns are {kinds}."
        )
    return Learned(settings, plan, profile_of(survey, plan).value)

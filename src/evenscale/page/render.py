"""Gathering what the report holds, and filling in its template."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from evenscale.advice.drift.judge import check_drift
from evenscale.core.plan import ColumnPlan, Plan
from evenscale.core.profile import Profile
from evenscale.errors import EvenscaleError, printable
from evenscale.page import drawings
from evenscale.page.attention import concerns
from evenscale.page.cards import Card
from evenscale.plot import shapes
from evenscale.plot.sample import Sample, table_of
from evenscale.redundancy.correlations import correlate
from evenscale.redundancy.graph import Redundancy
from evenscale.scaling.explain import HEADINGS, Explanation
from evenscale.scaling.matching import require_columns
from evenscale.tables.base import Table

MOST_DRAWN = 1000
_MOST_DIAGRAMS, _MOST_OVERLAYS, _MOST_NOTEBOOK_ROWS = 12, 24, 60


def report_page(
    plan: Plan,
    train: Table,
    test: Table | None = None,
    *,
    train_rows: int | None = None,
    test_rows: int | None = None,
    redundancy: Redundancy | None = None,
    profile: Profile | None = None,
    title: str = "",
) -> str:
    """One HTML file that needs no other.

    The tables hold unscaled rows. If they are samples, `train_rows` and `test_rows` count the rows they came from.
    Without `redundancy`, a feature map is made from the sample. `profile` gives exact counts, and a check for drift.
    """
    sample, later = Sample(plan, train), Sample(plan, test) if test and test.rows else None
    cards, tests = _cards(sample, profile), _cards(later, None) if later else []
    drift, verdict = None, ""
    if later and profile:
        try:
            verdict = (drift := check_drift(profile, later.table)).verdict
        except EvenscaleError as error:
            verdict = f"The test rows could not be checked for drift. {error}"
    findings = {} if drift is None else dict(drift)
    drifted = {name: "; ".join(own.alarms.values()) for name, own in findings.items() if own.drifted}
    pairs = [(card, own) for card, own in zip(cards, tests, strict=False) if card.column.kind != "dropped"]
    pairs = [(card, own) for card, own in pairs if card.labels or (card.missing < 1 and card.before is not None)]
    indices = {name: own.psi for name, own in findings.items() if own.psi is not None}
    pairs.sort(key=lambda pair: (pair[0].name not in drifted, -indices.get(pair[0].name, -1)))

    found = concerns(cards, drifted, tests)
    for concern in found:
        for card, seen in concern.columns:
            card.remarks.append(concern.title if seen in card.column.reason else f"{concern.title}: {seen}")
    numeric = [card for card in cards if card.column.kind in ("number", "flag", "dropped") and not card.problem]
    afresh, redundancy = redundancy is None, redundancy or _feature_map(numeric)
    connected = [part for part in shapes.clusters(redundancy) if len(part) > 1] if redundancy else []
    return _render(
        "report.html",
        title=title,
        plan=plan,
        done=_done(plan),
        train=(sample.table.rows, train_rows or train.rows),
        test=later and (later.table.rows, test_rows or later.rows),
        cards=cards,
        explanation=Explanation(plan),
        concerns=found,
        distances=_distances(numeric),
        redundancy=redundancy,
        afresh=afresh,
        connected=connected,
        diagrams=[drawings.diagram(redundancy, part) for part in connected[:_MOST_DIAGRAMS]] if redundancy else [],
        verdict=verdict,
        drifted=drifted,
        indices=indices,
        pairs=pairs[:_MOST_OVERLAYS],
        pair_count=len(pairs),
    )


def plan_table(plan: Plan) -> str:
    """A fragment of HTML for a notebook."""
    rows = [row.cells() for row in islice(Explanation(plan).values(), _MOST_NOTEBOOK_ROWS)]
    return _render("table.html", plan=plan, headings=HEADINGS, rows=rows)


def _cards(sample: Sample, profile: Profile | None) -> list[Card]:
    columns = sample.plan.columns
    require_columns(sample.table, [column.name for column in columns if column.needed])
    return [Card.of(place, column, sample, profile) for place, column in enumerate(columns[:MOST_DRAWN])]


def _done(plan: Plan) -> list[tuple[str, int]]:
    def deed(column: ColumnPlan) -> str:
        if column.kind == "dropped":
            return "dropped as redundant"
        if column.categories:
            return "one-hot encoded" if column.indicators else "encoded as 0 and 1"
        if column.method != "none" and column.changes:
            return f"scaled by {column.method}"
        return "filled in" if column.changes else "left unchanged"

    return Counter(map(deed, plan.columns)).most_common()


def _distances(cards: Sequence[Card]) -> list[shapes.Bar]:
    before = {card.name: card.before for card in cards if card.before is not None}
    after = {
        card.name: before[card.name] if card.after is None else card.after
        for card in cards
        if card.name in before and card.column.kind != "dropped"
    }
    return (
        shapes.distance_bars(before, after) if after and len(before) > 1 and len(next(iter(after.values()))) > 1 else []
    )


def _feature_map(cards: Sequence[Card]) -> Redundancy | None:
    values = {card.name: card.before for card in cards if card.before is not None}
    if len(values) < 2:
        return None
    return Redundancy(correlate(table_of(list(values), list(values.values())), list(values)), thorough=False)


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("evenscale.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Not for markup, which is a subclass.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.globals |= {"shapes": shapes, "drawings": drawings}
    templates.filters |= {"percent": shapes.percent, "short": shapes.shortened, "n": "{:,}".format}
    return templates

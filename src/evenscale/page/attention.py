"""What a reader of the report should look at before training a model."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from evenscale.core.distribution import Distribution
from evenscale.core.steps import Fill
from evenscale.methods.codes import likely_codes
from evenscale.page.cards import Card
from evenscale.plot.shapes import number_label, percent, present
from evenscale.tables.encoding import is_plain

# Scaled values further out than this many widths of the middle half will outweigh whole columns.
_FAR = 10


class Concern(NamedTuple):
    """`columns` pairs each card with what was seen in it."""

    title: str
    advice: str
    columns: list[tuple[Card, str]]


def concerns(cards: Sequence[Card], drifted: Mapping[str, str], tests: Sequence[Card]) -> list[Concern]:
    """The gravest first."""
    refused = {card.name: f"test rows. {card.problem}" for card in tests if card.problem}
    checks: list[tuple[str, str, Callable[[Card], str]]] = [
        ("Values that cannot be used", "", lambda card: card.problem or refused.get(card.name, "")),
        (
            "A number that may stand for “missing”",
            "It was taken for a real value. If it is a code, declare it with the setting “missing” and scale again.",
            _likely_code,
        ),
        (
            "The test rows differ from the training rows",
            "By more than chance explains. A model may do worse on them, and on rows like them.",
            lambda card: drifted.get(card.name, ""),
        ),
        ("Missing values remain", "Many models refuse them. The setting “impute” fills them in.", _gaps),
        ("Nothing to learn from", "A model gains nothing from these columns.", _sameness),
        (
            "Outliers remain after scaling",
            "They can outweigh the other columns. The methods “squash” and “quantile” pull them in.",
            _outliers,
        ),
        (
            "Text was left as it is",
            "Most models refuse text. Drop it or encode it.",
            lambda card: card.column.reason if card.column.kind == "text" else "",
        ),
    ]
    found = [
        Concern(title, advice, [(card, seen) for card in cards if (seen := check(card))])
        for title, advice, check in checks
    ]
    return [concern for concern in found if concern.columns]


def _likely_code(card: Card) -> str:
    if card.before is None or not is_plain(card.encoding) or not len(values := present(card.before)):
        return ""
    codes = likely_codes(Distribution(values), float(values.min()), float(values.max()))
    return "; ".join(code.evidence for code in codes)


def _gaps(card: Card) -> str:
    remain = card.column.kind not in ("dropped", "group") and not any(type(step) is Fill for step in card.column.steps)
    return f"{percent(card.missing)} missing" if remain and 0 < card.missing < 1 else ""


def _sameness(card: Card) -> str:
    if card.column.kind not in ("number", "flag", "category"):
        return ""
    return "no values" if card.missing == 1 else "one value throughout" if card.constant else ""


def _outliers(card: Card) -> str:
    if card.after is None or not len(values := present(card.after)):
        return ""
    low, middle, high = map(float, np.quantile(values, [0.25, 0.5, 0.75], method="lower"))
    furthest = max(float(values.min()), float(values.max()), key=lambda value: abs(value - middle))
    return f"reaches {number_label(furthest)}" if abs(furthest - middle) > _FAR * max(high - low, 1) else ""

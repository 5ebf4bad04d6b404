"""Deciding what each column is, and so whether it is scaled, encoded or left alone."""

from typing import NamedTuple

import numpy as np

from evenscale.core.plan import Kind, Label
from evenscale.errors import CellError, EvenscaleError, SettingsError
from evenscale.methods import Identity, OneHot
from evenscale.methods.base import Chain
from evenscale.scaling.settings import Settings, find_column
from evenscale.scaling.text import MISSING_MARKS, is_date, names_an_identifier, nearly_all_numbers
from evenscale.tables.base import Labelled, Table, is_number

MOST_CATEGORIES = 32
MOST_NAMED_CATEGORIES = 1000
# Enough rows to recognise most free text without going through all of it.
_FIRST_ROWS = 1000


class Role(NamedTuple):
    kind: Kind
    reason: str = ""
    chain: Chain | None = None  # Set if `columns` names the column.
    shared: tuple[str, ...] = ()
    labelled: Labelled | None = None


_NUMBER = Role("number")


def assign_roles(table: Table, settings: Settings) -> dict[str, Role]:
    """A role for each column, in the table's order. A column of 0 and 1 is still a number here."""
    named: dict[str, Role] = {}

    def claim(name: str, role: Role) -> None:
        if name in named:
            raise SettingsError(f"Column {name!r} is named twice. Name it once in `columns`, `keep` or `by`.")
        named[name] = role

    by = [find_column(table, key) for key in settings.by]
    for name in by:
        claim(name, Role("group", "its values name the groups"))
    for name in dict.fromkeys(find_column(table, key) for key in settings.keep):
        if name not in by:
            claim(name, Role("kept", "you asked to keep it as it is"))
    for assignment in settings.columns:
        names = tuple(find_column(table, key) for key in assignment.keys)
        for name in names:
            claim(name, _named_role(table, name, assignment.chain, names, settings))
    return {name: named.get(name) or _own_role(table, name, settings) for name in table.names}


def _named_role(table: Table, name: str, chain: Chain, names: tuple[str, ...], settings: Settings) -> Role:
    if chain == (OneHot(),):
        labelled = table.labelled(name).without(settings.missing)
        if len(labelled.labels) > MOST_NAMED_CATEGORIES:
            raise EvenscaleError(
                f"Column {name!r} has {len(labelled.labels)} values, and 'onehot' takes {MOST_NAMED_CATEGORIES} "
                "at most. Merge the rare ones first."
            )
        return Role("category", labelled=labelled) if labelled.labels else Role("text", "it is empty")
    if chain == (Identity(),) and table.type_of(name) not in ("float", "integer"):
        return Role("other", "you chose 'none'")
    return Role("number", chain=chain, shared=names if len(names) > 1 else ())


def _own_role(table: Table, name: str, settings: Settings) -> Role:
    column_type = table.type_of(name)
    if column_type in ("float", "integer"):
        return _identifier_role(table, name) or _NUMBER
    if column_type == "boolean":
        return _NUMBER
    if column_type == "time":
        return Role("date", "dates and times are left alone unless you name them")
    if column_type == "other":
        return Role("other", "its type is neither number nor text")
    return _identifier_role(table, name) or _text_role(table, name, settings)


def _identifier_role(table: Table, name: str) -> Role | None:
    if not table.named or not names_an_identifier(name):
        return None
    if table.type_of(name) in ("float", "integer"):
        values = np.ma.compressed(table.values(name))
        values = np.sort(values[values == values])
        distinct = len(values) > 0 and (values[1:] > values[:-1]).all() and (np.rint(values) == values).all()
    else:
        codes, labels = table.labelled(name)
        distinct = 0 < len(labels) == np.count_nonzero(codes >= 0)
    return Role("identifier", "its name says so, and no value repeats") if distinct else None


def _text_role(table: Table, name: str, settings: Settings) -> Role:
    labelled = table.labelled(name, _FIRST_ROWS).without(settings.missing)
    if len(labelled.labels) <= MOST_CATEGORIES and table.rows > _FIRST_ROWS:
        labelled = table.labelled(name).without(settings.missing)
    labels = labelled.labels
    if not labels:
        return Role("text", "it is empty")
    numeric = settings.missing and table.type_of(name) == "text" and all(map(is_number, labels))
    if numeric and set(table.labelled(name).labels) & set(settings.missing):
        return _NUMBER  # Only a declared code made it text.
    words = [str(label) for label in labels if not _is_mark(label)]
    if words and all(map(is_date, words)):
        return Role("date", "its text is dates or times, which are left alone")
    if table.type_of(name) == "text":
        _refuse_spoilt_numbers(name, labelled)
    if len(labels) > MOST_CATEGORIES:
        hint = "; they look like numbers, so convert them to scale them" if all(map(is_number, words)) else ""
        return Role("text", f"more than {MOST_CATEGORIES} different values{hint}")
    if len(labels) == np.count_nonzero(labelled.codes >= 0) and sum(word.count(" ") for word in words) >= 3 * len(
        labels
    ):
        return Role("text", "each row has a sentence of its own")
    if settings.categorical == "keep":
        return Role("category", "you asked to keep categories as they are")
    return Role("category", labelled=labelled)


def _is_mark(label: Label) -> bool:
    return str(label).strip().lower() in MISSING_MARKS


def _refuse_spoilt_numbers(name: str, labelled: Labelled) -> None:
    """Numbers with a stray word among them must not quietly become categories."""
    marks = np.array([*map(_is_mark, labelled.labels), False])[labelled.codes]
    numbers = np.array([*map(is_number, labelled.labels), False])[labelled.codes] & ~marks
    others = (labelled.codes >= 0) & ~numbers & ~marks
    if numbers.any() and (others | marks).any() and nearly_all_numbers(int(numbers.sum()), int(others.sum())):
        row = int((others if others.any() else marks).argmax())
        raise CellError(
            name,
            row,
            f"{labelled.labels[labelled.codes[row]]!r} stands among numbers. Correct it, or declare it in `missing`, "
            "or name the column in `keep`, or give it the method 'onehot'.",
        )

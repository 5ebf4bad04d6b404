"""Deciding what each column is, and so whether it is scaled, encoded or left alone."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from evenscale.core.plan import Kind, Label
from evenscale.errors import CellError, EvenscaleError, SettingsError
from evenscale.methods import Identity, OneHot
from evenscale.methods.base import Chain
from evenscale.scaling.looks import (
    MOST_CATEGORIES,
    MOST_NAMED_CATEGORIES,
    NUMERIC_LOOKS,
    PLAIN_LOOKS,
    Look,
    look_at,
    look_at_categories,
)
from evenscale.scaling.settings import Settings, find_column
from evenscale.scaling.text import MISSING_MARKS, is_date, nearly_all_numbers
from evenscale.tables.base import Table, is_number


class Role(NamedTuple):
    kind: Kind
    reason: str = ""
    chain: Chain | None = None  # Set if `columns` names the column.
    shared: tuple[str, ...] = ()
    encoded: bool = False


_NUMBER, _ENCODED, _EMPTY = Role("number"), Role("category", encoded=True), Role("text", "it is empty")


def named_roles(names: Collection[str], settings: Settings) -> dict[str, Role]:
    """What the settings ask for, before any value is seen."""
    named: dict[str, Role] = {}

    def claim(name: str, role: Role) -> None:
        if name in named:
            raise SettingsError(f"Column {name!r} is named twice. Name it once in `columns`, `keep` or `by`.")
        named[name] = role

    by = [find_column(names, key) for key in settings.by]
    for name in by:
        claim(name, Role("group", "its values name the groups"))
    for name in dict.fromkeys(find_column(names, key) for key in settings.keep):
        if name not in by:
            claim(name, Role("kept", "you asked to keep it as it is"))
    for assignment in settings.columns:
        chosen, chain = tuple(find_column(names, key) for key in assignment.keys), assignment.chain
        for name in chosen:
            claim(name, _ENCODED if chain == (OneHot(),) else Role("number", "", chain, chosen if chosen[1:] else ()))
    return named


def looks_for(table: Table, named: Mapping[str, Role], missing: tuple[Label, ...]) -> dict[str, Look]:
    """Look at each column as closely as its role needs."""

    def look(name: str, role: Role) -> Look:
        if role.encoded:
            return look_at_categories(table, name, missing)
        if role.kind != "number":
            return PLAIN_LOOKS["other"]
        column_type = table.type_of(name)
        left = role.chain == (Identity(),) and column_type not in ("float", "integer")
        return PLAIN_LOOKS["other"] if left else NUMERIC_LOOKS[column_type]

    return {name: look(name, named[name]) if name in named else look_at(table, name, missing) for name in table.names}


def assign_roles(table: Table, settings: Settings) -> dict[str, Role]:
    return roles_from(looks_for(table, named_roles(table.positions, settings), settings.missing), settings)


def roles_from(looks: Mapping[str, Look], settings: Settings) -> dict[str, Role]:
    """A role for each column, in the table's order. A column of 0 and 1 is still a number here."""
    named = named_roles(looks, settings)
    return {
        name: _named_role(name, named[name], look) if name in named else _own_role(name, look, settings)
        for name, look in looks.items()
    }


def _named_role(name: str, role: Role, look: Look) -> Role:
    if role.encoded and len(look.counts or ()) > MOST_NAMED_CATEGORIES:
        raise EvenscaleError(
            f"Column {name!r} has over {MOST_NAMED_CATEGORIES} values, and 'onehot' takes {MOST_NAMED_CATEGORIES} "
            "at most. Merge the rare ones first."
        )
    if role.encoded:
        return role if look.counts else _EMPTY
    return Role("other", "you chose 'none'") if role.kind == "number" and not look.numeric else role


def _own_role(name: str, look: Look, settings: Settings) -> Role:
    if look.least:
        return Role("identifier", "its name says so, and no value repeats")
    if look.counts is not None:
        return _text_role(name, look, look.counts, settings)
    if look.type == "time":
        return Role("date", "dates and times are left alone unless you name them")
    return _NUMBER if look.numeric else Role("other", "its type is neither number nor text")


def _text_role(name: str, look: Look, counts: Mapping[Label, int], settings: Settings) -> Role:
    if not counts:
        return _EMPTY
    if look.numeric and look.coded:
        return _NUMBER  # Only a declared code made it text.
    words = [str(label) for label in counts if not _is_mark(label)]
    if words and all(map(is_date, words)):
        return Role("date", "its text is dates or times, which are left alone")
    if look.first_rows:
        _refuse_spoilt_numbers(name, counts, look.first_rows)
    if len(counts) > MOST_CATEGORIES:
        hint = "; they look like numbers, so convert them to scale them" if all(map(is_number, words)) else ""
        return Role("text", f"more than {MOST_CATEGORIES} different values{hint}")
    if max(counts.values()) == 1 and sum(word.count(" ") for word in words) >= 3 * len(counts):
        return Role("text", "each row has a sentence of its own")
    return Role("category", "you asked to keep categories as they are") if settings.categorical == "keep" else _ENCODED


def _is_mark(label: Label) -> bool:
    return str(label).strip().lower() in MISSING_MARKS


def _refuse_spoilt_numbers(name: str, counts: Mapping[Label, int], first_rows: Mapping[Label, int]) -> None:
    """Numbers with a stray word among them must not quietly become categories."""
    marks = list(filter(_is_mark, counts))
    others = [label for label in counts if not is_number(label) and not _is_mark(label)]
    strays = sum(counts[label] for label in others)
    numbers = sum(counts.values()) - strays - sum(counts[label] for label in marks)
    if numbers and (others or marks) and nearly_all_numbers(numbers, strays):
        first = min(others or marks, key=first_rows.__getitem__)
        raise CellError(
            name,
            first_rows[first],
            f"{first!r} stands among numbers. Correct it, or declare it in `missing`, "
            "or name the column in `keep`, or give it the method 'onehot'.",
        )

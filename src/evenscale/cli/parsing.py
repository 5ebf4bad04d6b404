"""From typed options to settings."""

import ast
import re
from collections.abc import Sequence
from math import isfinite
from typing import Any

import msgspec
from msgspec.structs import asdict

from evenscale.cli.choices import Learning, Reading
from evenscale.core.plan import Label
from evenscale.errors import SettingsError, listing, suggestion
from evenscale.files.layout import folded
from evenscale.files.options import ReadOptions
from evenscale.methods import Power
from evenscale.methods.base import Chain, Method
from evenscale.methods.registry import resolve
from evenscale.scaling.settings import Settings
from evenscale.tables.base import is_number

_STAGE = r"\s*([\w-]+)\s*(\((?:[^()]|\([^()]*\))*\))?\s*"
_ASSIGNMENT = re.compile(rf"(.+?)=({_STAGE}(?:,{_STAGE})*)", re.DOTALL)


def parse_chain(text: str) -> Chain:
    """Such as `log,standard` or `bins(10, strategy=kmeans)`."""
    if not re.fullmatch(rf"{_STAGE}(,{_STAGE})*", text):
        raise SettingsError(f"{text!r} is not a method. Write it as in robust, log,standard or 'minmax(clip=True)'.")
    return resolve([_parse_method(name.lower(), arguments) for name, arguments in re.findall(_STAGE, text)])


def _parse_method(name: str, arguments: str) -> Method:
    method = Power(1.0) if name == "power" and arguments else resolve(name)[0]
    if not arguments:
        return method

    def value(node: ast.expr) -> Any:
        return node.id if isinstance(node, ast.Name) else ast.literal_eval(node)

    fields = asdict(method)
    try:
        call = ast.parse(f"f{arguments}", mode="eval").body
        assert isinstance(call, ast.Call)
        given = dict(zip(list(fields)[: len(call.args)], map(value, call.args), strict=True))
        given |= {str(keyword.arg): value(keyword.value) for keyword in call.keywords}
        return msgspec.convert(fields | given, type(method), strict=False)
    except (SyntaxError, ValueError, msgspec.ValidationError) as error:
        raise SettingsError(
            f"{name}{arguments} is not valid: {error}. Its options are {listing(fields) or 'none'}."
        ) from None


def parse_assignments(texts: Sequence[str] | None) -> list[tuple[str, Chain]]:
    assignments = []
    for text in texts or ():
        if not (match := _ASSIGNMENT.fullmatch(text)):
            raise SettingsError(f"--column {text!r} is not valid. Write it as in --column price=log.")
        assignments.append((match[1], parse_chain(match[2])))
    return assignments


def find_name(typed: str, names: Sequence[str]) -> str:
    """The column meant, if only case or outer spaces differ."""
    if typed in names:
        return typed
    if len(alike := [name for name in names if folded(name) == folded(typed)]) == 1:
        return alike[0]
    raise SettingsError(f"There is no column {typed!r}. {suggestion(typed, names)}")


def settings_for(learning: Learning, reading: Reading, names: Sequence[str]) -> Settings:
    def found(typed: Sequence[str] | None) -> tuple[str, ...]:
        return tuple(find_name(name, names) for name in typed or ())

    found(learning.text)
    spellings = set(map(folded, names))
    columns = {
        found([typed] if folded(typed) in spellings else typed.split("+")): chain
        for typed, chain in parse_assignments(learning.column)
    }
    return Settings.of(
        parse_chain(learning.method),
        columns,
        found([*filter(None, [learning.target]), *(learning.keep or ())]),
        found(learning.by),
        None if learning.impute is None else _number_or_text(learning.impute),
        missing_codes(reading),
        model=learning.model,
        categorical=learning.categorical,
    )


def missing_codes(reading: Reading) -> tuple[Label, ...]:
    """A numeric code is kept as typed too, for columns of text."""
    typed = [code.strip() for code in reading.missing or ()]
    return tuple(dict.fromkeys([*map(_number_or_text, typed), *typed]))


def _number_or_text(text: str) -> Any:
    return float(text) if is_number(text) and isfinite(float(text)) else text


def read_options(reading: Reading, codes: Sequence[Label]) -> ReadOptions:
    separator = "\t" if reading.separator in ("tab", "\\t") else reading.separator
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise SettingsError(f"--separator is {separator!r}. Give one plain character, or the word tab.")
    words = tuple(code for code in codes if isinstance(code, str))
    return ReadOptions(
        separator,
        reading.decimal,
        reading.encoding,
        reading.header,
        reading.skip_rows,
        reading.footer_rows,
        reading.sheet,
        words,
    )

"""Telling what a piece of text stands for. Tables in memory and files follow the same rules."""

import re

# In a column of numbers these mean "missing", in any case. Among words they are words: NA may be Namibia.
MISSING_MARKS = (
    "", "?", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "none", "nil", "\\n", "-", "--", ".", "..",
)  # fmt: skip

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{4}}-\d\d|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}|\d\d?[- /]{_MONTH}([- /,]+\d{{2,4}})?"
    rf"|{_MONTH}[- /](\d\d?,? )?\d{{2,4}}"
)
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[-+]\d\d:?(\d\d)?)?"
_DATE = re.compile(rf"({_DAY})([ t]{_CLOCK})?|{_CLOCK}", re.IGNORECASE)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_IDENTIFYING = {"id", "uid", "uuid", "guid", "key", "identifier"}
_NUMBERING = {"no", "nr", "number"}


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text.strip()) is not None


def names_an_identifier(name: str) -> bool:
    """True of `id`, `PassengerId`, `order_no` and a saved pandas index, but not of `humidity` or `price_index`."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words:
        return not name.strip("# ")
    alone = words in (["index"], ["idx"], ["row"], ["unnamed"], ["index", "level"])
    return alone or words[0] in _IDENTIFYING - {"key"} or words[-1] in _IDENTIFYING | _NUMBERING


def nearly_all_numbers(numbers: int, others: int) -> bool:
    """Whether the other cells, missing marks aside, are so few that they look like mistakes."""
    return numbers >= 9 * others or (others == 1 and numbers >= 3)

"""Finding the table in a grid of text: its title rows, its header and its column names."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import count, pairwise, zip_longest
from typing import NamedTuple

from evenscale.errors import EvenscaleError, listing
from evenscale.files.numbers import NUMBER_LIKE
from evenscale.files.options import ReadOptions, check_width
from evenscale.scaling.text import MISSING_MARKS, is_date
from evenscale.tables.base import is_number

Row = Sequence[str]
SAMPLE_ROWS = 200

_NUMBER_LIKE = re.compile(NUMBER_LIKE)


class Layout(NamedTuple):
    first_row: int  # The position of the first row of data.
    names: list[str]
    has_header: bool
    padded: bool  # Spaces stand around cells as a matter of layout.


def folded(name: str) -> str:
    """What two spellings of one column name have in common."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def find_layout(rows: Sequence[Row], options: ReadOptions, known: Collection[str]) -> Layout:
    """`rows` are the first of the grid, and `known` the names that the header is expected to have."""
    filled = [position for position in range(options.skip_rows or 0, len(rows)) if not is_blank(rows[position])]
    if not filled:
        raise EvenscaleError("it is empty.")
    check_width(max(map(len, rows)))
    start = filled[0] if options.skip_rows is not None else _first_full_row(rows, filled)
    first = [cell.strip() for cell in rows[start]]
    body = [[cell.strip() for cell in rows[position]] for position in filled if position > start]

    has_header = options.header
    if has_header is None:
        recognised = {folded(cell) for cell in first if cell} & set(map(folded, known))
        has_header = 2 * len(recognised) > min(len(first), len(known)) or _is_header(first, body, options.missing)
    if not has_header and start > filled[0] and options.skip_rows is None:
        raise EvenscaleError(
            f"it begins with {listing(rows[filled[0]], 4)}, which has fewer cells than later rows, and no header "
            "follows. Set --skip-rows if that is a title, or --separator if the rows are split wrongly."
        )
    names = _names(first if has_header else [""] * len(first), "unnamed" if has_header else "column")
    near = [cell for row in rows[start : start + 3] for cell in row if cell.strip()]
    return Layout(start + has_header, names, has_header, 2 * sum(cell != cell.strip() for cell in near) >= len(near))


def _first_full_row(rows: Sequence[Row], filled: list[int]) -> int:
    """Titles and notes fill far fewer cells than the table does."""

    def size(row: Row) -> int:
        # The header of a saved pandas index has a blank first cell.
        return sum(bool(cell.strip()) for cell in row) + (not row[0].strip() and bool("".join(row[1:2]).strip()))

    sizes = [size(rows[position]) for position in filled]
    width = sorted(sizes)[-2 if len(sizes) > 2 else -1]  # One overlong row does not set the width.
    index = next(index for index, own in enumerate(sizes) if own >= width or own > max(2, width / 2))
    # A title can be as full as a narrow table. It is then shorter than the header, or set off by an empty row.
    for title, header, data in zip(filled[index : index + 2], filled[index + 1 :], filled[index + 2 :], strict=False):
        apart = header > title + 1 or len(rows[title]) < size(rows[header])
        wordy = not any(_is_number(cell.strip()) or cell.strip().lower() in MISSING_MARKS[1:] for cell in rows[header])
        if apart and wordy and size(rows[header]) >= width and any(_is_number(cell.strip()) for cell in rows[data]):
            return header
    return filled[index]


def _is_number(cell: str) -> bool:
    return (_NUMBER_LIKE.fullmatch(cell) is not None and not is_date(cell)) or cell in ("inf", "-inf", "Inf", "-Inf")


def _is_header(first: Row, body: Sequence[Row], missing: Sequence[str]) -> bool:
    """Weigh each cell of the first row against the column below it, and refuse to guess if they disagree."""
    if not body:
        return not any(map(_is_number, first))
    words = gaps = outliers = repeats = strangers = 0
    numbers: list[str] = []
    for cell, column in zip(first, zip_longest(*body, fillvalue=""), strict=False):
        below = [other for other in column if other.lower() not in MISSING_MARKS and other not in missing]
        if not cell or not below:
            continue
        if 2 * sum(map(_is_number, below)) <= len(below):
            words += is_date(below[-1]) and not is_date(cell)
            repeats += cell in below or is_date(cell)
            strangers += cell not in below and len(below) > 10 * len(set(below))
        elif cell.lower() in MISSING_MARKS or cell in missing:
            gaps += 1
        elif _is_number(cell):
            numbers.append(cell)
            outliers += _is_far_from(cell, below)
        else:
            words += 1
    labels = bool(numbers) and (_are_labels(numbers) or outliers == len(numbers))
    if (words and (words >= len(numbers) or labels)) or not (words or numbers or gaps):
        return True
    if not (words or labels or strangers) and (numbers or repeats):
        return False
    raise EvenscaleError(f"its first row ({listing(first, 5)}) could be a header or data. Set --header or --no-header.")


def _is_far_from(cell: str, below: Sequence[str]) -> bool:
    values = [float(other) for other in below if is_number(other)]
    if len(values) < 5 or not is_number(cell):
        return False
    return abs(float(cell) - values[0]) > 3 * (max(values) - min(values))


def _are_labels(cells: list[str]) -> bool:
    """Years, or numbers at even steps such as positions and wavelengths."""
    if all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells):
        return len(set(cells)) == len(cells)
    if not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells):
        return False
    steps = {round(float(after) - float(before), 6) for before, after in pairwise(cells)}
    return cells in (["0"], ["0", "1"]) or (len(cells) > 2 and len(steps) == 1 and min(steps) > 0)


def _names(cells: Row, placeholder: str) -> list[str]:
    """A blank name becomes the placeholder and its position, and a repeated one gets a number."""
    wanted = [unicodedata.normalize("NFC", cell) for cell in cells]
    taken, names = set(wanted), dict[str, None]()
    next_number: dict[str, int] = {}
    for position, name in enumerate(wanted, 1):
        if not name or name in names:
            stem, first = (name, next_number.get(name, 2)) if name else (placeholder, position)
            number = next(number for number in count(first) if f"{stem}_{number}" not in taken)
            next_number[stem], name = number + 1, f"{stem}_{number}"
            taken.add(name)
        names[name] = None
    return list(names)

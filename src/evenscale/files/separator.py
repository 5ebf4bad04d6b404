"""Finding what separates the cells of a text file."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from evenscale.errors import EvenscaleError

_QUOTED = re.compile(r'(?<![^\n,;\t| ])"(?:[^"]|"")*+"')
_SNIFF = "SELECT Delimiter FROM sniff_csv(?, quote='', escape='', comment='', all_varchar=true, null_padding=true)"


def find_separator(lines: Sequence[str], decimal: str | None, scratch: Path) -> str:
    """DuckDB favours whatever gives more columns, so commas in numbers and text would win.

    It is therefore asked about the other separators, and its answer must split the lines as evenly as commas do.
    """
    text = _QUOTED.sub("text", "".join(line.rstrip("\r\n") + "\n" for line in lines if line.strip()))
    rows = [row for row in text.split("\n") if row]
    if not re.search(r"[;\t|]", text):
        return ";" if decimal == "," and rows and "," not in rows[0] else ","
    import duckdb  # Slow to import, and a file of nothing but commas does without it.

    # The start of a very long line tells as much, and DuckDB is slow on thousands of columns.
    (scratch / "sample").write_text("".join(row[:2000].replace(",", ".") + "\n" for row in rows), "utf-8")
    with duckdb.connect(config={"threads": 1}) as connection:
        try:
            other = str(connection.execute(_SNIFF, [str(scratch / "sample")]).fetchall()[0][0])
        except duckdb.Error:
            raise EvenscaleError("its separator is not clear. Set --separator.") from None

    def evenness(separator: str) -> int:
        return max(Counter(row.count(separator) for row in rows if separator in row).values(), default=0)

    # A stray one in a file of a single column is no separator.
    return other if evenness(other) >= max(evenness(","), min(len(rows) // 2 + 1, 3)) else ","

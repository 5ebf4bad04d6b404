"""Everything that evenscale raises or warns of on purpose."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class EvenscaleError(ValueError):
    """A mistake in the data or the settings. The message names the cause and the remedy."""


class SettingsError(EvenscaleError):
    """The call is wrong, whatever the rows hold."""


class SavedScalerError(EvenscaleError):
    """A saved scaler is damaged, too large, or from a newer version."""


class MissingExtraError(EvenscaleError, ImportError):
    """An optional library is not installed."""


class CellError(EvenscaleError):
    """One value cannot be used. `row` is its position, counted from 0."""

    def __init__(self, column: str, row: int, problem: str) -> None:
        super().__init__(column, row, problem)
        self.column, self.row, self.problem = column, row, problem

    def __str__(self) -> str:
        return f"Column {self.column!r}, row {self.row}: {self.problem}"


class UnseenCategoryWarning(UserWarning):
    """A category that the training rows did not hold was encoded as all zeros."""

    def __init__(self, column: str, labels: Iterable[object], rows: int) -> None:
        self.column, self.labels, self.rows = column, sorted(labels, key=str), rows
        super().__init__(column, self.labels, rows)

    def __str__(self) -> str:
        return (
            f"Column {self.column!r} has {listing(self.labels)} in {self.rows} of its rows, which the training rows "
            "did not have. Those rows are encoded as all zeros."
        )


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the imports of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name}, which comes with an extra. In evenscale's folder, run: pip install '.[{extra}]'"
        ) from None


def infinity_error(column: str, row: int, value: float) -> CellError:
    return CellError(column, row, f"the value is {value}. Replace infinity with a number, or make it missing.")


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items, and count the rest."""
    quoted = [text if len(text := repr(item)) <= 80 else f"{text[:76]}...{text[-1]}" for item in items]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the known name nearest to a misspelt one, or else list the known names."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[nearest[0]]!r}?" if nearest else f"Choose from {listing(by_folded.values(), 24)}."


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer the terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)

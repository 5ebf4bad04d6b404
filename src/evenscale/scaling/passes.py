"""Learning from rows that come in batches, in as many passes as the chains need."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Protocol, Self, TypeVar

from msgspec import structs

from evenscale.errors import EvenscaleError, SettingsError
from evenscale.scaling.chains import learners
from evenscale.scaling.learn import plan_from
from evenscale.scaling.settings import Settings
from evenscale.scaling.survey import Survey
from evenscale.scaling.surveyor import further_pass, survey_of
from evenscale.tables.base import Table

# So many summaries meet in one merging task.
FAN_IN = 16


class Mergeable(Protocol):
    def merge(self, other: Self) -> Self: ...


Merged = TypeVar("Merged", bound=Mergeable)


class Batches(Protocol):
    def reduce(self, summarise: Callable[[Table], Merged]) -> Merged | None:
        """Summarise each batch that has rows, and merge the results in order. None if there were no rows."""


def batch_rows(columns: int) -> int:
    """Large enough that merging costs little beside summarising, and small enough for any worker."""
    return max((1 << 22) // max(columns, 1), 1024)


def merged(parts: Iterable[Merged | None]) -> Merged | None:
    """Merge in the tree that a cluster would, so that both give the same bits. It holds one part for each level."""
    levels: list[tuple[int, Merged | None]] = []  # How many parts each stands for, the largest first.

    def absorb(count: int, part: Merged | None) -> tuple[int, Merged | None]:
        earlier_count, earlier = levels.pop()
        return earlier_count + count, part if earlier is None else earlier if part is None else earlier.merge(part)

    for part in parts:
        count, unit = 1, 1
        while levels and count == unit and levels[-1][0] < unit * FAN_IN:
            (count, part), unit = absorb(count, part), unit * FAN_IN
        levels.append((count, part))
    while len(levels) > 1:
        levels.append(absorb(*levels.pop()))
    return levels[0][1] if levels else None


def passes_for(settings: Settings) -> int:
    return max(1, *(len(learners(chain)) for chain in settings.chains))


def require_one_pass(settings: Settings) -> None:
    for chain in settings.chains:
        if len(stages := learners(chain)) > 1:
            raise SettingsError(
                f"The chain {' > '.join(method.name for method in chain)} cannot be learned in one pass: "
                f"{stages[1].name} needs the output of {stages[0].name}, which needs all the rows first. Use `fit` on "
                "rows that can be read again, such as a LazyFrame, or `evenscale fit` on files."
            )


def survey_in_passes(batches: Batches, settings: Settings) -> Survey:
    if (survey := batches.reduce(partial(survey_of, settings=settings))) is None:
        raise EvenscaleError("There is nothing to learn from 0 rows.")
    unfilled = structs.replace(settings, impute=None)  # Stages learn from the values that are there.
    for number in range(1, passes_for(settings)):
        so_far = plan_from(replace(survey, settings=unfilled))
        if (stage := batches.reduce(partial(further_pass, plan=so_far, settings=settings, number=number))) is None:
            raise EvenscaleError("The rows were gone when they were read again.")
        survey = survey.with_pass(stage)
    return survey

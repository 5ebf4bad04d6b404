"""The changes of unit that a drifted column is tested for."""

from typing import NamedTuple


class Conversion(NamedTuple):
    """A new value is an old one times `factor`, plus `offset`."""

    factor: float
    offset: float
    words: str


def _both_ways(factor: float, old: str = "", new: str = "", offset: float = 0.0) -> tuple[Conversion, Conversion]:
    def words(sign: str, source: str, result: str) -> str:
        if offset:
            return f"{source} to {result}"
        return f"{sign}{factor:.7g}" + (f", as from {source} to {result}" if source else "")

    return Conversion(factor, offset, words("x", old, new)), Conversion(
        1 / factor, -offset / factor, words("/", new, old)
    )


CONVERSIONS = (
    *_both_ways(10),
    *_both_ways(100),
    *_both_ways(1000),
    *_both_ways(1e6),
    *_both_ways(2.54, "inches", "centimetres"),
    *_both_ways(3.28084, "metres", "feet"),
    *_both_ways(1.609344, "miles", "kilometres"),
    *_both_ways(2.20462, "kilograms", "pounds"),
    *_both_ways(60, "minutes", "seconds"),
    *_both_ways(3600, "hours", "seconds"),
    *_both_ways(1.8, "Celsius", "Fahrenheit", 32.0),
    *_both_ways(1, "Celsius", "kelvin", 273.15),
)

"""The one method that asks for categories instead of a scale."""

from typing import ClassVar

from evenscale.methods.base import Method


class OneHot(Method, frozen=True, tag="onehot"):
    """Treat the values as categories, even numbers or more than 32 kinds of text."""

    effect: ClassVar[str] = "one 0/1 column for each value"

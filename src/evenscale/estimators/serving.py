"""The methods that take a fitted scaler out of the notebook."""

from typing import Any

from evenscale.core.plan import Plan
from evenscale.estimators.output import TableTransformer


class Serving(TableTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    plan_: Plan

    def _served(self, X: Any, *, inverse: bool = False) -> Any:
        """The result for input that has a way of its own, and None for the rest."""
        return None

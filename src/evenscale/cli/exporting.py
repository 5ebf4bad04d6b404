"""Writing a saved scaler as a query or a model."""

from collections.abc import Sequence
from pathlib import Path

from evenscale.cli.destinations import refuse_overwriting, write_bytes
from evenscale.errors import SettingsError
from evenscale.scaling import saved


def export(
    scaler: Path,
    to: str,
    output: Path | None,
    table: str,
    dialect: str,
    columns: Sequence[str] | None,
    *,
    inverse: bool,
) -> None:
    if to == "onnx" and output is None:
        raise SettingsError("An ONNX model is not text. Name a file for it, as in -o scaler.onnx.")
    output = output or Path("-")
    refuse_overwriting([scaler], [output])
    plan = saved.read(scaler).plan
    if to == "sql":
        from evenscale.exports.sql import to_sql

        data = f"{to_sql(plan, table, dialect=dialect, inverse=inverse, columns=columns)}\n".encode()
    else:
        from evenscale.exports.onnx_model import to_onnx

        data = to_onnx(plan, inverse=inverse, columns=columns).SerializeToString()
    write_bytes(output, data)

"""Time evenscale beside its peers, after checking that the results agree."""

import argparse

import arrays
import clusters
import feature_map
import files
import grid
import numpy as np
import serving
from timing import print_machine

PARTS = {
    "methods": arrays.methods,
    "containers": arrays.containers,
    "expressions": arrays.expressions,
    "auto": arrays.choosing,
    "windows": arrays.windows,
    "reading": files.reading,
    "commands": files.commands,
    "dask": clusters.on_dask,
    "spark": clusters.on_spark,
    "summaries": clusters.summaries,
    "map": feature_map.redundant,
    "row": serving.one_row,
    "grid": grid.grid,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--data", choices=["lognormal", "normal", "uniform", "exponential"], default="lognormal")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
    options = parser.parse_args()
    data = getattr(np.random.default_rng(0), options.data)(size=(options.rows, options.columns))
    print_machine()
    for part in options.parts or PARTS:
        PARTS[part](data, options.rounds, options.only)


if __name__ == "__main__":
    main()

"""Write houses.csv, a small made-up table. No row describes a real house."""

from pathlib import Path

import numpy as np
import polars as pl

rng = np.random.default_rng(7)
rows = 200
area = rng.lognormal(4.6, 0.35, rows).round(1)
district = rng.choice(["centre", "harbour", "hills"], rows)
garden = rng.random(rows) < 0.4
built = 2024 - rng.gamma(2, 18, rows).astype(int)
plot = np.where(rng.random(rows) < 0.02, 150, 1) * rng.lognormal(5.7, 0.4, rows)
price = area * np.where(district == "centre", 4800, 3500) * rng.lognormal(0, 0.12, rows) + 20_000 * garden

pl.DataFrame(
    {
        "house_id": [f"{number:05}" for number in range(1, rows + 1)],
        "listed": np.datetime64("2025-01-01") + np.sort(rng.integers(0, 365, rows)),
        "district": district,
        "garden": np.where(garden, "yes", "no"),
        "area_m2": area,
        "plot_m2": plot.astype(int),
        "built": [None if gap else int(year) for year, gap in zip(built, rng.random(rows) < 0.05, strict=True)],
        "price": price.round(-2).astype(int),
    }
).write_csv(Path(__file__).with_name("houses.csv"))

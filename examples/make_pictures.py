"""Make the manual's pictures in docs/images. The one of the report needs Chromium or Chrome on the PATH."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import evenscale as es

HERE = Path(__file__).parent
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


def browse(page: Path, *options: str) -> str:
    """Open a file in a headless browser, and return what that prints."""
    if BROWSER is None:
        raise SystemExit("There is no chromium or google-chrome on the PATH.")
    flags = ["--headless", "--no-first-run", "--hide-scrollbars", *(f"--disable-{part}" for part in QUIET)]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # As root it will not start otherwise.
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [BROWSER, *flags, f"--user-data-dir={profile}", *options, page.resolve().as_uri()]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def main() -> None:
    images = HERE.parent / "docs" / "images"
    images.mkdir(exist_ok=True)
    houses = pl.read_csv(HERE / "houses.csv", columns=["area_m2", "plot_m2", "built"])
    scaler = es.Scaler().fit(houses[:160])
    es.plot.before_after(scaler, houses[:160]).savefig(images / "before-after.png", dpi=90)
    with TemporaryDirectory() as folder:
        page = es.report(scaler, houses[:160], Path(folder, "report.html"), houses[160:])
        browse(page, "--window-size=1100,1010", f"--screenshot={(images / 'report.png').resolve()}")


if __name__ == "__main__":
    main()

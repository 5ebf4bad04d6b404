"""The manual's examples run."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import evenscale as es

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def beside_the_examples(cli, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples(page):
    exec("\n".join(blocks(page, "python")), {})  # They make their own assertions.


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "docs" / "command-line.md"], ids=lambda page: page.name)
def test_commands(cli, page):
    for command in re.findall(r"evenscale (.*)", "".join(blocks(page, "sh"))):
        cli(*shlex.split(command))
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "report.html",
        "scaler.json",
        "test.csv",
        "train.csv",
    ]


def test_the_saved_example_opens():
    Path("scaler.json").write_text(blocks(ROOT / "docs" / "saved-format.md", "json")[0])
    assert es.load("scaler.json").transform([np.exp(13.3)]) == pytest.approx([1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

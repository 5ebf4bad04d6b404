"""Options that several commands share."""

from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Option

from evenscale.errors import SettingsError

Target = Annotated[str | None, Option(metavar="COL", help="The column to predict. It is left alone.")]
Texts = Annotated[list[str] | None, Option("--text", metavar="COL", help="Read a column as text. Repeatable.")]
Threshold = Annotated[
    float | None,
    Option(min=0, max=1, metavar="R", help="A correlation above this is redundant.", show_default="0.67"),
]


@dataclass(frozen=True)
class Learning:
    target: Target = None
    method: Annotated[
        str, Option(metavar="M", help="For numeric columns: robust, log,standard or 'minmax(clip=True)'.")
    ] = "auto"
    model: Annotated[
        str | None, Option(metavar="KIND", help="Guides auto and tuned: knn, svm, linear, neural, pca, kmeans or tree.")
    ] = None
    column: Annotated[
        list[str] | None, Option(metavar="COL=M", help="A method for one column; A+B=M shares a scale. Repeatable.")
    ] = None
    keep: Annotated[list[str] | None, Option(metavar="COL", help="Leave a column alone. Repeatable.")] = None
    by: Annotated[list[str] | None, Option(metavar="COL", help="A scale for each group of rows. Repeatable.")] = None
    impute: Annotated[str | None, Option(metavar="HOW", help="Fill gaps: mean, median, most_frequent or a number.")] = (
        None
    )
    categorical: Annotated[Literal["onehot", "keep"], Option(help="What to do with categories.")] = "onehot"
    text: Texts = None


@dataclass(frozen=True)
class Dropping:
    drop_redundant: Annotated[
        bool, Option("--drop-redundant", help="Drop numeric columns that a correlated one can stand in for.")
    ] = False
    threshold: Threshold = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not self.drop_redundant:
            raise SettingsError("--threshold is for --drop-redundant. Give both, or neither.")


@dataclass(frozen=True)
class Reading:
    missing: Annotated[list[str] | None, Option(metavar="CODE", help="A value that means missing. Repeatable.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, by name or from 1.")] = None
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")] = (
        None
    )
    separator: Annotated[str | None, Option(metavar="CHAR", help="Between cells: one character, or tab.")] = None
    decimal: Annotated[Literal[".", ","] | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as cp1250.")] = None
    skip_rows: Annotated[int | None, Option(min=0, metavar="N", help="Rows above the table.")] = None
    footer_rows: Annotated[int | None, Option(min=0, metavar="N", help="Filled rows below the table.")] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on a Dask cluster whose workers see the same files.")
    ] = None

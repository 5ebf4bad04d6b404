"""A plan as one SELECT statement."""

from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from math import isfinite
from typing import Any, NamedTuple

from evenscale.core.plan import Encoding, Label, Plan
from evenscale.errors import SettingsError, listing, needing_extra, suggestion
from evenscale.exports.formulas import Formulas, are_times, label_type
from evenscale.exports.graph import Node, evaluate, ordered, stages
from evenscale.exports.tracing import InexpressibleError, Tracer
from evenscale.kernels.jit import Floats

with needing_extra("sql"):
    from sqlglot import Dialect, exp

Sql = Any


class Engine(NamedTuple):
    title: str
    functions: tuple[str, ...]  # Those that it has, and that keep their digits near zero.
    # It would paste a named value back in at each use, unless the subquery has an offset.
    inlines: bool = False
    most_columns: int | None = None


_HYPERBOLIC = ("tanh", "arctanh", "sinh", "arcsinh")
ENGINES = {
    "duckdb": Engine("DuckDB", _HYPERBOLIC),
    "postgres": Engine("PostgreSQL", _HYPERBOLIC, inlines=True, most_columns=1664),
    "sqlite": Engine("SQLite", _HYPERBOLIC, inlines=True, most_columns=2000),
    "spark": Engine("Spark", ("log1p", "expm1", "tanh", "sinh")),
}
_OPERATORS = {
    "add": exp.Add, "sub": exp.Sub, "mul": exp.Mul, "lt": exp.LT, "le": exp.LTE, "eq": exp.EQ,
    "and_": exp.And, "or_": exp.Or,
}  # fmt: skip
_FUNCTIONS = {"log": "LN", "arctanh": "ATANH", "arcsinh": "ASINH", "fill": "COALESCE"}
_ALIAS = "t"
_REPEATABLE = 10
_ENTRY_WIDTH = 25
# Spark compiles a CASE into one Java method, which may not pass 64 KB.
_SPARK_BRANCHES = 10


def to_sql(
    plan: Plan,
    table: str | Sequence[str],
    *,
    dialect: str = "duckdb",
    inverse: bool = False,
    columns: Sequence[str] | None = None,
) -> str:
    """`table` is a name, perhaps with dots, or the parts of one. `columns` are the ones that it has."""
    name = str(dialect).lower().replace("postgresql", "postgres")
    if name not in ENGINES:
        raise SettingsError(f"There is no dialect {dialect!r}. {suggestion(name, ENGINES)}")
    parts = table.split(".") if isinstance(table, str) else list(table)
    if not (1 <= len(parts) <= 3 and all(parts)):
        raise SettingsError(f"table is {table!r}. Give a name such as 'sales' or 'shop.sales', or a list of its parts.")
    engine, writer = ENGINES[name], _Writer(name)
    formulas = Formulas(
        plan, Tracer(engine.title, {*engine.functions, "labels", "distance", "restore"}), inverse=inverse
    )
    outputs = formulas.outputs(columns)
    writer.require_names(list(formulas.cells))
    writer.require_names([output.name for output in outputs])
    for part in parts:
        writer.require_names([part])

    prefix = "_"
    while any(taken.lower().startswith((f"{prefix}v", f"{prefix}s")) for taken in [*formulas.cells, *parts]):
        prefix += "_"
    roots = [output.formula for output in outputs]
    layers = stages(roots, _REPEATABLE)
    names = {node: f"{prefix}v{number}" for number, node in enumerate(node for layer in layers for node in layer)}
    names |= {node: column for column, node in formulas.cells.items()}

    def select(nodes: Sequence[Node], aliases: Sequence[str], known: Sequence[Node], source: Sequence[str]) -> Sql:
        if engine.most_columns and len(nodes) > engine.most_columns:
            raise InexpressibleError(
                f"The query needs {len(nodes)} columns at once, and {engine.title} allows {engine.most_columns}. "
                "Fit one scaler for each part of the columns."
            )
        # Unqualified, a column that the table lacks would be read by SQLite as a string.
        values = evaluate(nodes, writer, {node: exp.column(_quoted(names[node]), _ALIAS) for node in known})
        origin = dict(zip(("this", "db", "catalog"), map(_quoted, reversed(source)), strict=False))
        return exp.Select(
            expressions=[
                exp.Alias(this=value, alias=_quoted(alias)) for value, alias in zip(values, aliases, strict=True)
            ]
        ).from_(exp.Table(**origin, alias=exp.TableAlias(this=exp.to_identifier(_ALIAS))), copy=False)

    # From the last stage back, since each must hand on whatever a later one reads.
    selects, wanted, aliases = [], roots, [output.name for output in outputs]
    ready = set(names)
    for number in reversed(range(len(layers) + 1)):
        needed = [*wanted, *(arg for node in ordered(wanted, ready) for arg in node.inputs)]
        read = list(dict.fromkeys(node for node in needed if node in ready))
        selects.append(select(wanted, aliases, read, [f"{prefix}s{number}"] if number else parts))
        wanted, aliases = read, [names[node] for node in read]
        ready -= set(layers[number - 1] if number else ())
    query = selects[0]
    for number, stage in enumerate(reversed(selects[1:]), 1):
        stage = stage.offset(0, copy=False) if engine.inlines else stage
        query = query.with_(_quoted(f"{prefix}s{number}"), stage, copy=False)
    return str(query.sql(name, pretty=True, max_text_width=200, copy=False))


def _quoted(name: str) -> Sql:
    return exp.Identifier(this=name, quoted=True)


def _call(function: str, *args: Sql) -> Sql:
    return exp.Anonymous(this=function, expressions=list(args))


def _cast(value: Sql, to: str) -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build(to))


def _binary(operator: Any, left: Sql, right: Sql, **options: bool) -> Sql:
    left, right = (exp.Paren(this=side) if isinstance(side, exp.Binary) else side for side in (left, right))
    return operator(this=left, expression=right, **options)


def _case(branches: Sequence[tuple[Sql, Sql]], default: Sql = None, subject: Sql = None) -> Sql:
    return exp.Case(this=subject, ifs=[exp.If(this=when, true=then) for when, then in branches], default=default)


def _bare(number: object) -> Sql:
    return exp.Literal(this=str(number), is_string=False)


class _Writer:
    """Every number is a double, so no division is between integers and no decimal type loses digits."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.title = ENGINES[dialect].title

    def require_names(self, names: Sequence[str]) -> None:
        spellings = Counter(name.lower() for name in names)
        rules = {
            "they are empty or hold a NUL": lambda name: not name or "\0" in name,
            "it cuts names at 63 bytes": lambda name: self.dialect == "postgres" and len(name.encode()) > 63,
            "it takes ${...} for a variable": lambda name: self.dialect == "spark" and "${" in name,
            "it ignores case": lambda name: self.dialect != "postgres" and spellings[name.lower()] > 1,
        }
        for problem, breaks in rules.items():
            if bad := list(filter(breaks, names)):
                raise InexpressibleError(
                    f"{self.title} cannot have the names {listing(bad)}: {problem}. "
                    "Rename the column or category before fitting."
                )

    def constant(self, value: float) -> Sql:
        if value != value:
            return _cast(exp.Null(), "double")
        if not isfinite(value):
            return _bare("9e999") if self.dialect == "sqlite" else _cast(exp.Literal.string("Infinity"), "double")
        return _cast(_bare(value), "double") if self.dialect == "postgres" else _bare(self._digits(value))

    def _digits(self, value: float) -> str:
        # SQLite reads the shortest digits one unit off now and then, which would move a bin edge.
        text = f"{value:.17e}" if self.dialect == "sqlite" and Decimal(repr(value)) != value else repr(value)
        return text if "e" in text else f"{text.removesuffix('.0')}e0"

    def _literal(self, label: Label) -> Sql:
        if not isinstance(label, str):
            return self.constant(label) if isinstance(label, float) else exp.convert(label)
        if "\0" in label:
            raise InexpressibleError(f"A query cannot hold the NUL in {label!r}. Remove it before fitting.")
        if self.dialect == "spark" and "${" in label:  # Spark would put a variable there, even inside quotes.
            return _call("CONCAT", *map(exp.Literal.string, label.replace("${", "$\0{").split("\0")))
        return exp.Literal.string(label)

    def apply(self, op: str, *args: Sql) -> Sql:
        return _binary(_OPERATORS[op], *args) if op in _OPERATORS else _call(_FUNCTIONS.get(op, op.upper()), *args)

    def truediv(self, left: Sql, right: Sql) -> Sql:
        own = Dialect.get_or_raise(self.dialect)  # Told that it is the engine's own division, SQLGlot adds no casts.
        return _binary(exp.Div, left, right, typed=own.TYPED_DIVISION, safe=own.SAFE_DIVISION)

    def floor(self, x: Sql) -> Sql:
        return _cast(_call("FLOOR", x), "double")

    def exp(self, x: Sql) -> Sql:
        if self.dialect != "postgres":
            return _call("EXP", x)
        return self.where(_binary(exp.LT, x, self.constant(-700.0)), self.constant(0.0), _call("EXP", x))  # It raises.

    def where(self, condition: Sql, then: Sql, otherwise: Sql) -> Sql:
        if isinstance(otherwise, exp.Case) and not otherwise.this:
            rest = [(branch.this, branch.args["true"]) for branch in otherwise.args["ifs"]]
            return _case([(condition, then), *rest], otherwise.args["default"])
        absent = isinstance(otherwise, exp.Cast) and isinstance(otherwise.this, exp.Null)
        return _case([(condition, then)], None if absent else otherwise)

    def take(self, position: Sql, table: Floats) -> Sql:
        """A table is one string that the engine converts once, as thousands of literals would slow its planner."""
        index, entries = _cast(position, "int"), list(map(self._digits, table.tolist()))
        if self.dialect == "sqlite":  # It has no arrays, but it finds a place in a blob at once.
            blob = _cast(exp.Literal.string("".join(entry.ljust(_ENTRY_WIDTH) for entry in entries)), "blob")
            start = _binary(exp.Add, _binary(exp.Mul, index, _bare(_ENTRY_WIDTH)), _bare(1))
            return _cast(_call("SUBSTR", blob, start, _bare(_ENTRY_WIDTH)), "double")
        index, text = _binary(exp.Add, index, _bare(1)), ",".join(entries)
        if self.dialect == "spark":
            words = _call("SPLIT", exp.Literal.string(text), exp.Literal.string(","))
            return _call("ELEMENT_AT", _cast(words, "array<double>"), index)
        array = _cast(exp.Literal.string(f"{{{text}}}" if self.dialect == "postgres" else f"[{text}]"), "array<double>")
        return exp.Bracket(this=exp.Paren(this=array), expressions=[index], offset=1)

    def number(self, cell: Sql, codes: Sequence[str], flag: bool) -> Sql:
        if self.dialect == "sqlite":  # Its cast makes 0 of a word.
            numeric = exp.Cast(this=cell, to=exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="NUMERIC"))
            value = _case([(_binary(exp.EQ, numeric, cell), _cast(cell, "double"))])
        elif flag and self.dialect == "postgres":  # It has no cast from a boolean to a double.
            truths = [(self._literal(word), self.constant(float(word == "true"))) for word in ("true", "false")]
            value = _case(truths, _cast(_cast(cell, "text"), "double"), _cast(cell, "text"))
        else:
            value = _cast(cell, "double")
        if not codes:
            return value
        declared = exp.In(this=_cast(cell, "text"), expressions=list(map(self._literal, codes)))
        return _case([(declared, exp.Null())], value)

    def recode(self, cell: Sql, results: Mapping[Label, float], otherwise: Sql, missing: Sql) -> Sql:
        absent = exp.Is(this=cell, expression=exp.Null())
        if self.dialect != "sqlite" and label_type(next(iter(results))) is float:
            is_nan = _binary(exp.EQ, _cast(cell, "double"), _cast(self._literal("NaN"), "double"))
            absent = _binary(exp.Or, absent, is_nan)
        timed = are_times(results)
        if self.dialect == "sqlite" and timed:  # Its times are text, in which a day may have its midnight.
            results = {f"{day} 00:00:00": code for day, code in results.items() if " " not in str(day)} | dict(results)
        labels, values = list(map(self._literal, results)), list(map(self.constant, results.values()))
        if self.dialect == "spark" and len(labels) > _SPARK_BRANCHES and not timed:
            place = _cast(_call("ARRAY_POSITION", _call("ARRAY", *labels), cell), "int")
            found = _call("GET", _call("ARRAY", otherwise, *values), place)
        else:
            found = _case(list(zip(labels, values, strict=True)), otherwise, cell)
        return _case([(absent, missing)], found)

    def label(self, code: Sql, labels: Sequence[Label]) -> Sql:
        return _case([(_bare(place), self._literal(label)) for place, label in enumerate(labels)], subject=code)

    def distance(self, cell: Sql, encoding: Encoding) -> Sql:
        return _cast(_binary(exp.Sub, cell, _bare(encoding.origin)), "double")

    def restore(self, distance: Sql, encoding: Encoding) -> Sql:
        return _binary(exp.Add, _cast(distance, "bigint"), _bare(encoding.origin))

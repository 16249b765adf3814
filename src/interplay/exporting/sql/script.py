"""The view `predictions`: read the cells, code them, run the formula, and average stand-ins.

The engines differ in how a row's many intermediate values can be kept out of the view's columns.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence

from interplay import __version__
from interplay.base.program import Program
from interplay.exporting.rules import rule_of
from interplay.exporting.sql.coding import cell_sql, code_sql
from interplay.exporting.sql.dialects import Dialect, DuckDB, PostgreSQL
from interplay.exporting.sql.stages import stages
from interplay.exporting.statements import unroll
from interplay.runtime.errors import listing, require

MOST_NUMBERS = 2**23

_VIEW = "predictions"


def sql_script(program: Program, dialect: Dialect, table: str) -> bytes:
    """Write a script whose view has a table's columns, `prediction`, and ``p_<label>``."""
    script = _Script(program, dialect, table)
    if isinstance(dialect, DuckDB):
        view = script.joined_by_row_number()
    elif isinstance(dialect, PostgreSQL):
        view = script.through_a_function()
    else:
        view = script.through_json()
    title = f"-- Written by interplay {__version__} for {dialect.title}."
    return f"{title}\nDROP VIEW IF EXISTS {_VIEW};\n{view}".encode()


class _Script:
    def __init__(self, program: Program, dialect: Dialect, table: str) -> None:
        self._program, self._dialect, self._table = program, dialect, dialect.name(table)
        _check_names(program, dialect, table)
        self._unrolled = unroll(program, dialect)
        self._results = self._unrolled.results
        inputs = self._unrolled.inputs.values()
        self._rules = {n.column: rule_of(program, n.column) for n in inputs if n.kind != "copy"}
        self._gaps = {j: gap for j, gap in program.gaps.items() if j in self._rules}

    def joined_by_row_number(self) -> str:
        """Score whole columns at a time, and then put the answers beside their rows."""
        row = "interplay_row"
        steps = [
            ("input", f"SELECT row_number() OVER () AS {row}, * FROM {self._table}"),
            ("cells", _select([row, *self._cells()], "FROM interplay_input AS t")),
            *self._scoring([row]),
        ]
        answers = self._answers([f"s.{name}" for name in self._results])
        joined = (
            f"FROM interplay_input AS t JOIN interplay_answers AS s USING ({row}) ORDER BY {row}"
        )
        once = _with(steps).replace(" AS (", " AS MATERIALIZED (", 1)
        view = _select([f"t.* EXCLUDE ({row})", *answers], joined)
        return f"CREATE VIEW {_VIEW} AS\n{once}\n{view};\n"

    def through_json(self) -> str:
        """Score each row in a subquery, whose one JSON value a table function spreads out."""
        fence = " LIMIT -1 OFFSET 0"  # Or SQLite would copy a value's SQL to each of its uses.
        steps = [("cells", _select(self._cells())), *self._scoring([])]
        packed = f"SELECT json_array(json_array({', '.join(self._results)})) FROM interplay_answers"
        scoring = f"{_with((name, text + fence) for name, text in steps)}\n{packed}"
        answers = self._answers(
            [f"json_extract(s.value, '$[{y}]')" for y in range(len(self._results))]
        )
        view = _select(
            ["t.*", *answers], f"FROM {self._table} AS t, json_each((\n{scoring}\n)) AS s"
        )
        return f"CREATE VIEW {_VIEW} AS\n{view};\n"

    def through_a_function(self) -> str:
        """Put the formula in a function, which has no limit on columns and is not JIT-compiled."""
        inputs = list(self._unrolled.inputs)
        lines = [
            f"  {name} {'float8' if node.kind == 'number' else 'int'} := inputs[{place}];"
            for place, (name, node) in enumerate(self._unrolled.inputs.items(), 1)
        ]
        lines += [
            f"  {each.name} {'bigint' if each.is_whole else 'float8'} := {each.text};"
            for each in self._unrolled.statements
        ]
        body = "\n".join(
            ["DECLARE", *lines, f"BEGIN RETURN ARRAY[{', '.join(self._results)}]; END"]
        )
        # Another model's script must not change what a renamed view of this one computes.
        function = f"interplay_{hashlib.sha256(body.encode()).hexdigest()[:12]}"
        call = f"{function}(ARRAY[{', '.join(inputs)}]::float8[])"
        means = [f"avg(results[{y}]) AS {name}" for y, name in enumerate(self._results, 1)]
        steps = [("cells", _select(self._cells())), *self._coding([])]
        source = f"FROM interplay_{steps[-1][0]}, {call} AS results"
        scoring = _with((name, f"{text} OFFSET 0") for name, text in steps)
        answers = self._answers([f"s.{name}" for name in self._results])
        lateral = f"FROM {self._table} AS t, LATERAL (\n{scoring}\n{_select(means, source)}\n) AS s"
        return (
            f"CREATE OR REPLACE FUNCTION {function}(inputs float8[]) RETURNS float8[]\n"
            f"LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$\n{body}\n$$;\n"
            f"CREATE VIEW {_VIEW} AS\n{_select(['t.*', *answers], lateral)};\n"
        )

    def _cells(self) -> list[str]:
        dialect = self._dialect
        cells = [
            f"{cell_sql(rule, 't.' + dialect.name(rule.name), dialect)} AS cell_{j}"
            for j, rule in self._rules.items()
        ]
        return cells or ["NULL AS no_cells"]

    def _coding(self, carried: list[str]) -> list[tuple[str, str]]:
        """Give the steps from the cells to the inputs, with a row for each stand-in it needs."""
        inputs = [
            f"{code_sql(r, f'cell_{j}', self._dialect)} AS code_{j}" for j, r in self._rules.items()
        ]
        inputs += [
            f"coalesce(cell_{node.column}, 0) AS {name}"
            for name, node in self._unrolled.inputs.items()
            if node.kind == "number"
        ]
        self._check_width(len(inputs))
        steps = [("codes", _select([*carried, *inputs] or ["no_cells"], "FROM interplay_cells"))]
        if self._gaps:
            are_gaps = " ".join(f"WHEN code_{j} = {gap} THEN 1" for j, gap in self._gaps.items())
            last = f"{self._program.n_copies - 1} * CASE {are_gaps} ELSE 0 END"
            steps.append(("copies", self._dialect.copies(last, self._program.n_copies)))
        return steps

    def _scoring(self, carried: list[str]) -> list[tuple[str, str]]:
        """Give the steps from the cells to the answers."""
        steps = self._coding(carried)
        for number, columns in enumerate(stages(self._unrolled, carried), 1):
            self._check_width(len(columns))
            steps.append((f"step_{number}", _select(columns, f"FROM interplay_{steps[-1][0]}")))
        if not self._gaps:
            return [*steps[:-1], ("answers", steps[-1][1])]
        means = [f"avg({name}) AS {name}" for name in self._results]
        grouping = "".join(f" GROUP BY {name}" for name in carried)
        source = f"FROM interplay_{steps[-1][0]}{grouping}"
        return [*steps, ("answers", _select([*carried, *means], source))]

    def _answers(self, results: Sequence[str]) -> list[str]:
        """Give the view's own columns. Of classes that tie, the first is predicted."""
        dialect, labels = self._dialect, self._program.schema.classes
        if not labels:
            return [f"{results[0]} AS prediction"]
        pairs = list(zip(results, labels, strict=True))
        best = dialect.literal(labels[0])
        if len(labels) > 1:
            branches = " ".join(f"WHEN {p} THEN {dialect.literal(label)}" for p, label in pairs)
            best = f"CASE {_greatest(results, dialect)} {branches} END"
        return [f"{best} AS prediction", *(f"{p} AS {dialect.name(f'p_{y}')}" for p, y in pairs)]

    def _check_width(self, n_columns: int) -> None:
        require(
            n_columns < self._dialect.most_columns,
            f"This model needs {n_columns:,} values at once, and {self._dialect.title} allows "
            f"{self._dialect.most_columns:,}. Fit it to fewer columns, or export it for DuckDB.",
        )


def _check_names(program: Program, dialect: Dialect, table: str) -> None:
    schema, key = program.schema, dialect.name_key
    require(
        key(table) != _VIEW and not key(table).startswith("interplay_"),
        f"The script has its own use for the name {table!r}; give the table another.",
    )
    names = [*schema.names, "prediction", "interplay_row", *(f"p_{y}" for y in schema.classes)]
    uses = Counter(map(key, names))
    clashes = [repr(name) for name in dict.fromkeys(names) if uses[key(name)] > 1]
    require(
        not clashes,
        f"{dialect.title} could not tell apart the view's columns named {listing(clashes)}. "
        "Rename the column or the label.",
    )


def _greatest(values: Sequence[str], dialect: Dialect) -> str:
    """Nest the calls, since SQLite takes at most 127 arguments."""
    if len(values) > 100:
        values = [_greatest(values[:50], dialect), _greatest(values[50:], dialect)]
    return f"{dialect.greatest}({', '.join(values)})"


def _select(columns: Sequence[str], source: str = "") -> str:
    plain = [column for column in columns if column.isidentifier()]
    lines = [column for column in columns if not column.isidentifier()]
    listed = ",\n  ".join([", ".join(plain), *lines] if plain else lines)
    return f"SELECT\n  {listed}\n{source}".rstrip()


def _with(steps: Iterable[tuple[str, str]]) -> str:
    return "WITH " + ",\n".join(f"interplay_{name} AS ({text})" for name, text in steps)

"""Translate a library's views, each after those that it reads."""

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.scope import traverse_scope
from sqlglot.schema import MappingSchema

from tracewh.errors import TracewhError
from tracewh.integrations.spark import clauses, names, sources, values, vocabulary
from tracewh.integrations.spark.refusal import Untranslatable
from tracewh.integrations.spark.text import shielded
from tracewh.query.library import Library
from tracewh.storage.schema import PARTITION, TABLES

# The tests compare these with DuckDB, row by row. No other public view of ours is offered.
_CHECKED_TOPIC = "gpu"
_CHECKED = ("steps", "step_calls", "op_breakdown")

# sqlglot leaves some of these untyped, and takes a median for one of its values.
_RETURNS = {
    "varchar": (exp.JSONExtractScalar, exp.RegexpExtract, exp.RegexpReplace, exp.Replace),
    "double": (exp.Avg, exp.Div, exp.Median),
}
_TYPING = DuckDB.EXPRESSION_METADATA | {
    function: {"returns": exp.DataType.build(type_).this}
    for type_, functions in _RETURNS.items()
    for function in functions
}


class Translator:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._schema = MappingSchema(dialect="duckdb")
        for name, table in TABLES.items():
            self._schema.add_table(name, {c.name: c.type for c in (*PARTITION, *table.columns)})
        self._done: dict[str, dict[str, str]] = {name: {name: ""} for name in TABLES}
        self._refused: dict[str, str] = {}

    def statements(self, name: str) -> dict[str, str]:
        """Return the statement of the view and of all below it, lowest first. A table's is ''."""
        if name not in self._done and name not in self._refused:
            self._refused[name] = "it reads itself"
            try:
                self._done[name] = self._translate(name)
            except Untranslatable as error:
                self._refused[name] = str(error)
            except SqlglotError:
                self._refused[name] = "sqlglot cannot translate it"
        if name not in self._done:
            raise Untranslatable(self._refused[name])
        return self._done[name]

    def _translate(self, name: str) -> dict[str, str]:
        try:
            self._library.behind(name)
        except TracewhError as error:
            raise Untranslatable(str(error).rstrip(".")) from error
        query = sources.view(self._library, name).unnest()
        vocabulary.check(query)
        below: dict[str, str] = {}
        for source in _relations(query):
            if self._library.kind_of(source) not in ("table", "view"):
                raise Untranslatable(f"{source} is neither a table nor a view")
            try:
                below |= self.statements(source)
            except Untranslatable as error:
                cause = str(error)
                raise Untranslatable(
                    cause if ", in " in cause else f"{cause}, in {source}"
                ) from error
        file = self._library.definitions[name]
        is_checked = name in _CHECKED or file.path.parent.name == _CHECKED_TOPIC
        if file.is_builtin and not is_checked and not name.startswith("_"):
            raise Untranslatable("it has not been checked against DuckDB")
        query = names.resolve(query, self._schema)
        clauses.rewrite(query)
        self._infer_types(query)
        columns = {each.alias_or_name: _type_of(query, n) for n, each in enumerate(query.selects)}
        if len(columns) < len(query.selects) or any(c.startswith("_col_") for c in columns):
            raise Untranslatable("each column needs a name of its own")
        self._schema.add_table(exp.table_(name, quoted=True), columns)
        values.rewrite(query)
        for alias in list(query.find_all(exp.Alias)):
            if isinstance(alias.this, exp.Column) and alias.this.name == alias.alias:
                alias.replace(alias.this)
        select = query.sql(
            "spark",
            pretty=True,
            max_text_width=100,
            comments=False,
            unsupported_level=ErrorLevel.RAISE,
        )
        return below | {name: f"CREATE OR REPLACE TEMPORARY VIEW {name} AS\n{shielded(select)}"}

    def _infer_types(self, query: exp.Expression) -> None:
        # Both engines read 1.5 as a decimal, and sqlglot as a double.
        for number in list(query.find_all(exp.Literal)):
            whole, point, fraction = number.name.partition(".")
            if number.is_number and point and (whole + fraction).isdigit():
                digits = f"DECIMAL({len(whole + fraction)}, {len(fraction)})"
                number.replace(exp.cast(number, digits))
        annotate_types(query, schema=self._schema, expression_metadata=_TYPING, dialect="duckdb")


def _relations(query: exp.Expression) -> list[str]:
    """Return the tables and views that a query reads, which leaves out its CTEs."""
    return [
        table.name.lower()
        for scope in traverse_scope(query)
        for table in scope.tables
        if table.name.lower() not in map(str.lower, scope.cte_sources)
    ]


def _type_of(query: exp.Expression, column: int) -> exp.DataType:
    query = query.unnest()
    if isinstance(query, exp.Union):
        left, right = _type_of(query.left, column), _type_of(query.right, column)
        return left if left == right else exp.DataType.build("unknown")
    return query.selects[column].type or exp.DataType.build("unknown")

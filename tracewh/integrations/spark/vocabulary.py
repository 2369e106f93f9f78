"""The SQL that is known to mean the same in Spark, as it is or once rewritten.

sqlglot spells almost anything for Spark, and much of it then gives other numbers. So whatever is
not listed here is refused. An addition needs a case in the tests that run on Spark.
"""

import re

from sqlglot import exp

from tracewh.integrations.spark.refusal import unsupported

_KNOWN = frozenset(
    re.findall(
        r"\w+",
        """
        Select From Where Group Having Qualify Order Ordered Distinct Join Union With CTE Subquery
        Table TableAlias Alias Column Identifier Star Paren Literal Null Boolean Var
        DataType DataTypeParam Cast TryCast Case If Coalesce Nullif Greatest Least
        And Or Not Is In Between EQ NEQ LT LTE GT GTE NullSafeEQ NullSafeNEQ
        Add Sub Mul Div IntDiv Mod Neg Abs
        Count Sum Min Max Avg Median LogicalAnd LogicalOr Filter
        Window WindowSpec RowNumber Rank DenseRank Lead Lag Explode Array
        DPipe Like ILike Contains StartsWith EndsWith Lower Upper Length Replace
        RegexpLike RegexpExtract RegexpReplace JSONExtractScalar JSONPath JSONPathRoot JSONPathKey
        FromJson
        """,
    )
)


def check(query: exp.Expression) -> None:
    if any(each.args.get("recursive") for each in query.find_all(exp.With)):
        raise unsupported("a recursive CTE")
    for node in query.walk():
        if type(node).__name__ not in _KNOWN:
            raise unsupported(_name(node))
        if use := _unknown_use(node):
            raise unsupported(use)


_PLAIN_NAMES = {
    exp.Bracket: "indexing a list",
    exp.PropertyEQ: "a struct or a named argument",
    exp.BitwiseRightShift: ">>",
}


def _name(node: exp.Expression) -> str:
    if type(node) in _PLAIN_NAMES:
        return _PLAIN_NAMES[type(node)]
    if isinstance(node, exp.Anonymous):
        return f"{node.name.lower()}()"
    if isinstance(node, exp.Func):
        return f"{node.sql_name().lower()}()"
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(node).__name__).upper()


def _unknown_use(node: exp.Expression) -> str | None:
    parent, args = node.parent, node.args
    if isinstance(node, exp.Subquery) and not isinstance(parent, (exp.From, exp.Join, exp.Union)):
        return "a subquery in an expression" if parent else None
    if isinstance(node, exp.Array) and not isinstance(parent, exp.Explode):
        return "a list"
    is_items = isinstance(parent, exp.Explode) and node.text("expression") == '["JSON"]'
    if isinstance(node, exp.FromJson) and not is_items:
        return "from_json()"
    if isinstance(node, exp.Union) and args.get("by_name"):
        return "UNION BY NAME"
    if isinstance(node, exp.Join) and node.method not in ("", "ASOF"):
        return f"a {node.method} join"
    if isinstance(node, exp.Distinct) and args.get("on"):
        return "DISTINCT ON"
    if isinstance(node, exp.Distinct) and node.find_ancestor(exp.Window):
        return "DISTINCT in a window"
    if isinstance(node, exp.Filter) and isinstance(parent, exp.Window):
        return "FILTER in a window"
    if isinstance(node, exp.Order) and not isinstance(parent, (exp.Window, exp.Query)):
        return "ORDER BY in an aggregate"
    if isinstance(node, (exp.Min, exp.Max)) and node.expressions:
        return f"{node.key}() of several rows"
    if isinstance(node, exp.In) and not node.expressions:
        return "IN without a list"
    if isinstance(node, exp.Table) and node.db:
        return "a table in another schema"
    if isinstance(node, exp.Identifier) and re.search(r"[;$\n]", node.name):
        return f"the name {node.name}"
    return None

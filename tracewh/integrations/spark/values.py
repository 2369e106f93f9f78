"""Rewrite the expressions that Spark would evaluate differently. Types must have been inferred."""

from collections.abc import Callable

from sqlglot import exp

from tracewh.integrations.spark import regex
from tracewh.integrations.spark.refusal import unsupported


def rewrite(query: exp.Expression) -> None:
    for node in reversed(list(query.walk())):
        if rule := _RULES.get(type(node)):
            new = rule(node)
            if new is not node:
                new.type = node.type
                node.replace(new)


def _kind(node: exp.Expression) -> str:
    kinds = {
        "integer": exp.DataType.INTEGER_TYPES,
        "text": exp.DataType.TEXT_TYPES,
        "double": ["double"],
        "decimal": ["decimal"],
        "boolean": ["boolean"],
    }
    if isinstance(node.unnest(), exp.Null):
        return "null"
    return next((kind for kind, types in kinds.items() if node.is_type(*types)), "unknown type")


def _require(node: exp.Expression, operands: list[exp.Expression], *kinds: str) -> None:
    for operand in operands:
        if _kind(operand) not in (*kinds, "null"):
            raise unsupported(f"{node.key} on {_kind(operand)}")


def _call(name: str, *arguments: exp.Expression | str) -> exp.Expression:
    """Call a function of Spark's, which sqlglot is to leave as it is."""
    nodes = [exp.Literal.string(each) if isinstance(each, str) else each for each in arguments]
    return exp.Anonymous(this=name, expressions=[node.copy() for node in nodes])


def _constant(node: exp.Expression) -> str:
    node = node.unnest()
    if isinstance(node, exp.DPipe):
        return _constant(node.left) + _constant(node.right)
    if not node.is_string:
        raise unsupported("a pattern that is not a constant")
    return str(node.name)


def _cast(node: exp.Expression) -> exp.Expression:
    source, target = _kind(node.this), _kind(node.to)
    if (source, target) == ("double", "integer"):
        # Spark truncates. DuckDB rounds: a double's half to even, and a decimal's away from 0.
        node.set("this", _call("BROUND", node.this))
    elif (source, target) == ("decimal", "integer"):
        node.set("this", _call("ROUND", node.this))
    elif source not in _CASTS.get(target, ()):
        raise unsupported(f"a cast from {source} to {node.to.sql('duckdb')}")
    if target == "integer" and not node.to.is_type("smallint", "int", "bigint"):
        raise unsupported(f"a cast to {node.to.sql('duckdb')}")
    return node


# What may be cast to each kind. Text such as '1.5' is an integer to DuckDB alone.
_CASTS = {
    "integer": ("null", "integer", "boolean"),
    "double": ("null", "integer", "double", "decimal", "text"),
    "decimal": ("null", "integer", "double", "decimal", "text"),
    "text": ("null", "integer", "text", "boolean"),
    "boolean": ("null", "boolean"),
}


def _division(node: exp.Expression) -> exp.Expression:
    _require(node, [node.left, node.right], "integer", "double", "decimal")
    # Spark would divide decimals as decimals.
    return exp.Div(this=_call("DOUBLE", node.left), expression=node.right.copy())


def _of_integers(node: exp.Expression) -> exp.Expression:
    _require(node, [node.left, node.right], "integer")
    return node


def _mean(node: exp.Expression) -> exp.Expression:
    _require(node, [node.this], "integer", "double")
    return node


def _concatenation(node: exp.Expression) -> exp.Expression:
    _require(node, [node.left, node.right], "text", "integer")
    return node


def _of_text(node: exp.Expression) -> exp.Expression:
    _require(node, list(node.iter_expressions()), "text")
    return node


def _comparison(node: exp.Expression) -> exp.Expression:
    """The engines disagree on which side to convert when text meets a number."""
    kinds = {_kind(operand) for operand in node.iter_expressions()} - {"null"}
    if "text" in kinds and len(kinds) > 1:
        raise unsupported("a mix of text and other types")
    return node


def _like(node: exp.Expression) -> exp.Expression:
    # Only to Spark is a backslash an escape.
    node.set("expression", exp.Literal.string(_constant(node.expression).replace("\\", "\\\\")))
    return node


def _pattern(node: exp.Expression, *understood: str) -> str:
    given = {key for key, value in node.args.items() if isinstance(value, exp.Expression)}
    if given - {"this", "expression", *understood}:
        raise unsupported("the options of a regular expression")
    return _constant(node.expression)


def _regexp_matches(node: exp.Expression) -> exp.Expression:
    flag = node.args.get("flag")
    ignores_case = flag is not None and _constant(flag) == "i"
    pattern = "(?i)" + _pattern(node, "flag") if ignores_case else _pattern(node)
    return _call("REGEXP_LIKE", node.this, regex.pattern(pattern))


def _regexp_extract(node: exp.Expression) -> exp.Expression:
    group = node.args.get("group") or exp.Literal.number(0)
    if not group.is_int:
        raise unsupported("regexp_extract() of anything but a numbered group")
    return _call("REGEXP_EXTRACT", node.this, regex.pattern(_pattern(node, "group")), group)


def _regexp_replace(node: exp.Expression) -> exp.Expression:
    pattern, text = _pattern(node, "replacement"), _constant(node.args["replacement"])
    return _call("REGEXP_REPLACE", node.this, *regex.first_replacement(pattern, text))


def _json_text(node: exp.Expression) -> exp.Expression:
    path = node.expression
    keys = path.expressions[1:] if isinstance(path, exp.JSONPath) else []
    if len(keys) != 1 or not isinstance(keys[0], exp.JSONPathKey) or not keys[0].name:
        raise unsupported("a JSON path that is more than one key")
    # The paths of get_json_object() cannot spell every key.
    members = _call("FROM_JSON", node.this, "MAP<STRING, STRING>")
    return _call("TRY_ELEMENT_AT", members, keys[0].name)


def _negation(node: exp.Expression) -> exp.Expression:
    # sqlglot spells `a IS NOT NULL = b` as `NOT a IS NULL = b`.
    is_operand = isinstance(node.parent, (exp.Binary, exp.Predicate))
    return exp.paren(node) if is_operand and not isinstance(node.parent, exp.Connector) else node


def _window(node: exp.Expression) -> exp.Expression:
    spec = node.args.get("spec")
    if spec is None:
        return node
    if spec.text("kind").upper() == "GROUPS":
        raise unsupported("a GROUPS frame")
    if isinstance(node.this, (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Lead, exp.Lag)):
        # DuckDB ignores their frame, and Spark refuses one.
        node.set("spec", None)
        return node
    if not spec.args.get("exclude"):
        return node
    total = node.this
    if not (
        spec.text("exclude").upper() == "CURRENT ROW"
        and spec.text("start").upper() == spec.text("end").upper() == "UNBOUNDED"
        and isinstance(total, exp.Sum)
        and _kind(total.this) == "integer"
    ):
        raise unsupported("this use of EXCLUDE in a window")
    whole = exp.Window(this=total, partition_by=node.args.get("partition_by"))
    count = whole.copy()
    count.set("this", exp.Count(this=total.this.copy()))
    zero, one = exp.Literal.number(0), exp.Literal.number(1)
    has_others = count > _call("NVL2", total.this, one, zero)
    return _call("IF", has_others, whole - _call("COALESCE", total.this, zero), exp.null())


_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ)
_CHOICES = (exp.In, exp.Between, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least)
_RULES: dict[type, Callable[[exp.Expression], exp.Expression]] = {
    **dict.fromkeys((*_COMPARISONS, *_CHOICES), _comparison),
    **dict.fromkeys((exp.Contains, exp.StartsWith, exp.EndsWith, exp.Length), _of_text),
    exp.Cast: _cast,
    exp.TryCast: _cast,
    exp.Div: _division,
    exp.IntDiv: _of_integers,
    exp.Mod: _of_integers,
    exp.Avg: _mean,
    exp.Median: _mean,
    exp.DPipe: _concatenation,
    exp.Like: _like,
    exp.ILike: _like,
    exp.RegexpLike: _regexp_matches,
    exp.RegexpExtract: _regexp_extract,
    exp.RegexpReplace: _regexp_replace,
    exp.JSONExtractScalar: _json_text,
    exp.Not: _negation,
    exp.Window: _window,
}

"""Resolve every name in a query as DuckDB does, so that Spark's own rules never come into it."""

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from tracewh.integrations.spark.refusal import Untranslatable, unsupported


def resolve(query: exp.Expression, schema: MappingSchema) -> exp.Expression:
    """Write out named windows, stars, USING and aliases, and give each column its table."""
    for select in list(query.find_all(exp.Select)):
        _write_out_windows(select)
    for written in query.find_all(exp.Coalesce):
        written.meta["written"] = True
    try:
        query = qualify(query, dialect="duckdb", schema=schema, quote_identifiers=False)
    except SqlglotError as error:
        raise Untranslatable("sqlglot cannot resolve its columns") from error
    # sqlglot makes a USING column the first of its sides that is not NULL. No filter passes that.
    for merged in list(query.find_all(exp.Coalesce)):
        joins = merged.parent_select.args.get("joins") or []
        if "written" not in merged.meta and all(join.side in ("", "LEFT") for join in joins):
            merged.replace(merged.this)
    return query


def own(select: exp.Select, *kinds: type) -> list[exp.Expression]:
    """Return the nodes of these kinds that are in this SELECT and not in one inside it."""
    return [node for node in select.find_all(*kinds) if node.parent_select is select]


def _write_out_windows(select: exp.Select) -> None:
    named = {window.name.lower(): window for window in select.args.get("windows") or []}
    select.set("windows", None)
    for window in own(select, exp.Window):
        followed = set()
        while name := window.alias.lower():
            if name in followed or name not in named:
                raise unsupported(f"the window {name}")
            followed.add(name)
            base = named[name].copy()
            window.set("alias", base.args.get("alias"))
            for part in ("partition_by", "order", "spec"):
                window.set(part, window.args.get(part) or base.args.get(part))

"""Rewrite the ways of making rows that Spark lacks. Names must have been resolved."""

from sqlglot import exp

from tracewh.integrations.spark.names import own
from tracewh.integrations.spark.refusal import unsupported


def rewrite(query: exp.Expression) -> None:
    for cte in query.find_all(exp.CTE):
        # Spark inlines a CTE unasked.
        cte.set("materialized", None)
    for select in reversed(list(query.find_all(exp.Select))):
        for join in select.args.get("joins") or []:
            if join.method == "ASOF":
                _asof_join(join)
        _zip_lists(select)
        _varying_offset(select)


def _asof_join(join: exp.Join) -> None:
    """Make each row on the right hold until the next, and join on that interval."""
    side, on = join.this, join.args.get("on")
    if not on or join.side not in ("", "LEFT") or join.kind not in ("", "INNER", "OUTER"):
        raise unsupported("this kind of ASOF join")
    alias = side.alias_or_name

    def is_right(node: exp.Expression) -> bool:
        return any(column.table == alias for column in node.find_all(exp.Column))

    keys, bounds = [], []
    for term in on.flatten() if isinstance(on, exp.And) else [on]:
        if not isinstance(term, (exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE)):
            raise unsupported("this condition of an ASOF join")
        is_flipped = is_right(term.left)
        left, right = (term.right, term.left) if is_flipped else (term.left, term.right)
        if is_right(left) or {column.table for column in right.find_all(exp.Column)} != {alias}:
            raise unsupported("this condition of an ASOF join")
        if isinstance(term, exp.EQ):
            keys.append(right.copy())
        else:
            bounds.append((term, right, isinstance(term, (exp.LT, exp.LTE)) != is_flipped))
    if len(bounds) != 1:
        raise unsupported("this condition of an ASOF join")
    [(bound, time, looks_ahead)] = bounds
    following = exp.Window(
        this=exp.Lead(this=time.copy()),
        partition_by=keys,
        order=exp.Order(
            expressions=[exp.Ordered(this=time.copy(), desc=looks_ahead, nulls_first=False)]
        ),
    )
    used = {c.name for c in own(join.parent, exp.Column) if c.table == alias}
    columns = [exp.column(name, alias).as_(name) for name in sorted(used)]
    join.set("this", exp.select(*columns, following.as_("_next")).from_(side).subquery(alias))
    next_fits = bound.copy()
    next_fits.set(time.arg_key, exp.column("_next", alias))
    is_nearest = exp.not_(exp.Coalesce(this=next_fits, expressions=[exp.false()]))
    join.set("on", exp.and_(on, is_nearest))
    join.set("method", None)


def _zip_lists(select: exp.Select) -> None:
    """DuckDB unnests a row's lists side by side, where Spark would pair each with each."""
    unnests = own(select, exp.Explode)
    if not unnests:
        return
    if own(select, exp.AggFunc, exp.Window, exp.Group) or not select.args.get("from_"):
        raise unsupported("unnest() beside an aggregate or a window, or with no FROM")
    if len(unnests) == 1 and isinstance(unnests[0].this, exp.FromJson):
        return _json_items(select, unnests[0])
    if not all(isinstance(each.this, exp.Array) and each.this.expressions for each in unnests):
        raise unsupported("unnest() of a computed list")
    length = max(len(each.this.expressions) for each in unnests)
    for unnest in unnests:
        choice = exp.Case(this=exp.column("_item", "_items"))
        for number, item in enumerate(unnest.this.expressions):
            choice = choice.when(exp.Literal.number(number), item)
        unnest.replace(choice)
    select.append("laterals", _copies(length))


def _json_items(select: exp.Select, unnest: exp.Expression) -> None:
    """Spark gives each object of a JSON array as text, if it is told to expect strings."""
    arguments = [unnest.this.this, exp.Literal.string("ARRAY<STRING>")]
    items = exp.Explode(this=exp.Anonymous(this="FROM_JSON", expressions=arguments))
    unnest.replace(exp.column("_item", "_items"))
    select.append("laterals", _lateral(items))


def _varying_offset(select: exp.Select) -> None:
    """Spark's lead() and lag() take only a constant.

    So number the rows and double them. One copy stays in its place and offers its value; the
    other moves by its offset and takes what is offered there. A join would read the input twice.
    """
    calls = [
        call
        for call in own(select, exp.Lead, exp.Lag)
        if (offset := call.args.get("offset")) and not offset.is_int
    ]
    if not calls:
        return
    call, window = calls[0], calls[0].parent
    if (
        len(calls) > 1
        or call.args.get("default")
        or not isinstance(window, exp.Window)
        or not window.args.get("order")
        or own(select, exp.Group)
        or not all(each.find_ancestor(exp.Window) for each in own(select, exp.AggFunc))
    ):
        raise unsupported(f"this use of {call.key}() with a varying offset")
    numbering = window.copy()
    numbering.set("this", exp.RowNumber())
    numbering.set("spec", None)
    rows = exp.select(numbering.as_("_place"))
    for part in ("from_", "joins", "laterals", "where"):
        rows.set(part, select.args.pop(part, None))
    for column in own(select, exp.Column):
        if column.table:
            name = f"{column.table}__{column.name}"
            if name not in rows.named_selects:
                rows.select(column.as_(name), copy=False)
            column.replace(exp.column(name, "_rows"))

    is_moved = exp.column("_item", "_items").eq(1)
    move = exp.Add if isinstance(call, exp.Lead) else exp.Sub
    place = exp.column("_place", "_rows")
    moved = move(this=place.copy(), expression=exp.paren(call.args["offset"]))
    offered = exp.Window(
        this=exp.Max(this=exp.case().when(exp.not_(is_moved), call.this)),
        partition_by=[
            *(key.copy() for key in window.args.get("partition_by") or []),
            exp.case().when(is_moved, moved).else_(place),
        ],
    )
    kept = [exp.column(name, "_rows").as_(name) for name in rows.named_selects[1:]]
    doubled = exp.select(*kept, is_moved.as_("_is_moved"), offered.as_("_found"))
    doubled.from_(rows.subquery("_rows"), copy=False).append("laterals", _copies(2))
    window.replace(exp.column("_found", "_rows"))
    select.from_(doubled.subquery("_rows"), copy=False)
    select.where(exp.column("_is_moved", "_rows"), copy=False)


def _copies(count: int) -> exp.Lateral:
    """Repeat each row, with `_items._item` counting from 0."""
    return _lateral(exp.Explode(this=exp.array(*map(exp.Literal.number, range(count)))))


def _lateral(items: exp.Explode) -> exp.Lateral:
    alias = exp.TableAlias(this=exp.to_identifier("_items"), columns=[exp.to_identifier("_item")])
    return exp.Lateral(this=items, view=True, alias=alias)

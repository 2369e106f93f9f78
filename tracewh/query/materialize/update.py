"""Write views as Parquet for tools that cannot see DuckDB's, redoing only what changed.

A view across ranks reads events only through views of one rank, which have few rows. Those, its
partial views, are written first with the other views of each rank, and its task reads their files.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from itertools import chain

import pyarrow as pa

from tracewh.errors import TracewhError
from tracewh.query.library import Library
from tracewh.query.materialize.analyses import PARTIAL
from tracewh.query.materialize.plan import Plan
from tracewh.query.materialize.tasks import Result, Task, compute
from tracewh.query.session import Session
from tracewh.storage import commits
from tracewh.storage.layout import RankKey

# Nearly as large as the trace, so written only when named.
PER_HOST_EVENT = ("backward_links", "op_context", "op_tree")
# Ranks share a query, which takes longer to plan than a small rank takes to read.
RANKS_AT_ONCE = 128
RunTasks = Callable[[Callable[[Task], Result], list[Task]], Iterable[Result]]


def materialize(
    session: Session,
    keys: Sequence[RankKey],
    views: Iterable[str] | None,
    run_tasks: RunTasks = map,
    ranks_at_once: int = RANKS_AT_ONCE,
) -> pa.Table:
    """Bring the views up to date for these ranks' runs. `run_tasks` keeps the tasks' order."""
    root, store, library = session.root, session.store, Library(session.root)
    names = _chosen(library, views)
    errors: dict[str, str] = {}
    written: Counter[str] = Counter()
    with commits.write_errors(root):
        store.clear_leftovers()
        with store.locked() as writer:
            plan = Plan(root, library, keys)
            if views is None and not plan.has_all_ranks:
                # They would read the other runs too.
                names = [n for n in names if library.definitions[n].tags.get("scope") != "runs"]
            stale = {view: plan.stale(view) for view in names}
            stale |= plan.stale_partials(stale)
            removed = plan.remove_outdated(writer, stale)
        across = {view: stale[view] for view in names if library.scope_of(view) == "run"}
        others = {view: keys for view, keys in stale.items() if view not in across}
        with store.staging() as scratch, ExitStack() as running:
            for due in (others, across):
                tasks, blocked = plan.tasks(due, scratch.outbox, ranks_at_once)
                results = run_tasks(compute, tasks) if tasks else ()
                if isinstance(results, Generator):
                    # Tasks that run elsewhere must stop before their outbox goes.
                    running.enter_context(closing(results))
                for done in plan.rounds(chain(blocked, zip(tasks, results, strict=True))):
                    for _, result in done:
                        errors |= result.errors
                    with store.locked() as writer:
                        written += plan.publish(writer, done)
    # A partial view's error is also that of the views that need it.
    if failed := [view for view in errors if view in names]:
        raise TracewhError("\n".join(f"{view} is not written: {errors[view]}" for view in failed))
    others_removed = (view for view in removed if view not in names)
    shown = names + sorted(view for view in others_removed if not view.startswith(PARTIAL))
    counts = {
        "written": [written[view] for view in shown],
        "unchanged": [plan.current(view) - written[view] for view in shown],
        "removed": [removed[view] for view in shown],
    }
    columns = {name: pa.array(values, pa.int64()) for name, values in counts.items()}
    return pa.table({"view": pa.array(shown, pa.string()), **columns})


def _chosen(library: Library, views: Iterable[str] | None) -> list[str]:
    known = library.view_names()
    if views is None:
        return sorted(name for name in known if name[0] != "_" and name not in PER_HOST_EVENT)
    names = list(dict.fromkeys(name.lower() for name in views))
    for name in names:
        if library.kind_of(name) == "table":
            raise TracewhError(f"{name} is a table, and is Parquet already: see {name}/.")
        if name not in known:
            raise TracewhError(library.no_such_view(name))
    return names

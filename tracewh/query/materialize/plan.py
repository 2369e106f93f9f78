"""Decide which materialized files are out of date, and publish those that replace them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tracewh.errors import TracewhError
from tracewh.query.library import Library
from tracewh.query.materialize import analyses
from tracewh.query.materialize.analyses import PARTIAL, WHOLE, Analysis, Source
from tracewh.query.materialize.tasks import Result, Snapshot, Task
from tracewh.query.tables import TAGS_TABLE
from tracewh.storage import tags
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.store import Writer, store_of

_EVENT_BYTES_AT_ONCE = 32 * 2**20
# Publishing rewrites each view's whole record, so doing it for every rank would be quadratic.
_MOST_ROUNDS = 32

Done = tuple[Task, Result]


class Plan:
    """What each file should be made from, given the warehouse as it is now."""

    def __init__(self, root: Root, library: Library, keys: Sequence[RankKey]) -> None:
        self._root, self._library = root, library
        self._store = store_of(root)
        self._all = self._store.snapshot()
        runs = {key.run for key in keys}
        self._asked = {key.folder: key for key in self._all if key.run in runs}
        # The error of each partial view that failed, by view and run.
        self._failed: dict[tuple[str, str], str] = {}
        self._runs: dict[str, Snapshot] = defaultdict(dict)
        for key, ingest_id in self._all.items():
            self._runs[key.run][key] = ingest_id
        of_run = {run: _digest(ranks.values()) for run, ranks in self._runs.items()}
        by_rank = {key.folder: ingest_id for key, ingest_id in self._all.items()}
        self._data = {
            "rank": by_rank,
            "run": {key.folder: of_run[key.run] for key in self._all},
            "warehouse": dict.fromkeys([WHOLE, *by_rank], _digest(self._all.values())),
            "constant": dict.fromkeys([WHOLE, *by_rank], ""),
        }

    def _sources(self, view: str) -> dict[str, Source]:
        view = view.removeprefix(PARTIAL)
        if view not in self._library.view_names():
            return {}
        sql = _digest(each.text for each in self._library.behind(view)[1])
        data = self._data[self._library.scope_of(view)]
        tagged = self._tags if TAGS_TABLE in self._library.behind(view)[0] else ""
        return {part: Source(sql, data[part] + tagged) for part in data}

    @cached_property
    def _tags(self) -> str:
        return _digest([repr(tags.of_runs(self._store, self._runs))])

    @property
    def has_all_ranks(self) -> bool:
        return len(self._asked) == len(self._all)

    def current(self, view: str) -> int:
        return sum(
            part in self._asked or part == WHOLE for part in Analysis(self._root, view).parts()
        )

    def stale(self, view: str) -> list[RankKey]:
        analysis, sources = Analysis(self._root, view), self._sources(view)
        if WHOLE in sources and analysis.holds(WHOLE, sources[WHOLE]):
            return []
        return [key for part, key in self._asked.items() if not analysis.holds(part, sources[part])]

    def stale_partials(self, stale: dict[str, list[RankKey]]) -> dict[str, list[RankKey]]:
        """Say what must be written first, for the stale views across ranks to read."""
        runs: dict[str, set[str]] = defaultdict(set)
        for view, keys in stale.items():
            for name in self._partials(view) if keys else ():
                runs[name].update(key.run for key in keys)
        return {name: [key for key in self.stale(name) if key.run in runs[name]] for name in runs}

    @cached_property
    def _all_partials(self) -> list[str]:
        """The views of one rank that the built-in views across ranks read."""
        library = self._library
        across = (d for d in Library().definitions.values() if d.scope == "run")
        read = {name for each in across for name in each.uses.relations} & {*library.view_names()}
        # A user's SQL under one of them may make it depend on more than its rank.
        return sorted(name for name in read if library.scope_of(name) == "rank")

    def _partials(self, view: str) -> list[str]:
        """Return the partial views that a view across ranks reads, but not those under them."""
        if self._library.scope_of(view.removeprefix(PARTIAL)) != "run":
            return []
        above = self._library.without(self._all_partials).behind(view)[1]
        read = {name for each in above for name in each.uses.relations}
        return [PARTIAL + name for name in self._all_partials if name in read]

    def remove_outdated(self, writer: Writer, stale: dict[str, list[RankKey]]) -> Counter[str]:
        """Remove what is out of date and will not be replaced.

        New SQL outdates only the views asked for, where it could mix files of different columns.
        """
        removed: Counter[str] = Counter()
        for view in analyses.recorded(self._root):
            analysis, sources = Analysis(self._root, view), self._sources(view)
            due = {key.folder for key in stale.get(view, ())}
            outdated = []
            for part in analysis.parts():
                # Not by its stamp, which a copy of the warehouse changes.
                old, new = analysis.recorded(part), sources.get(part)
                if new and (part in due or (due and part == WHOLE)):
                    continue
                if not (old and new and (old == new if view in stale else old.data == new.data)):
                    outdated.append(part)
                    removed[view] += 1
            analysis.remove(writer, outdated)
            analysis.save(writer)
        return removed

    def tasks(
        self, stale: dict[str, list[RankKey]], staging: Root, most: int
    ) -> tuple[list[Task], list[Done]]:
        """Return the tasks to run, and those that have failed already, with a partial view."""
        views_of: dict[tuple[RankKey, ...], list[str]] = defaultdict(list)
        for view, keys in stale.items():
            scope = self._library.scope_of(view.removeprefix(PARTIAL))
            groups: Iterable[Iterable[RankKey]] = [self._all] if keys else []
            if scope == "rank":
                groups = self._batches(keys, most)
            elif scope == "run":
                groups = [self._runs[run] for run in sorted({key.run for key in keys})]
            for group in groups:
                views_of[tuple(group)].append(view)
        partials = {view: self._partials(view) for view in stale}
        tasks, blocked = [], []
        for ranks, views in views_of.items():
            task = Task(self._root, {key: self._all[key] for key in ranks}, (), staging)
            errors = {
                view: self._failed[name, ranks[0].run]
                for view in views
                for name in partials[view]
                if (name, ranks[0].run) in self._failed
            }
            if errors:
                blocked.append((task._replace(views=tuple(errors)), Result({}, errors)))
            if sound := tuple(view for view in views if view not in errors):
                read = sorted({name for view in sound for name in partials[view]})
                tasks.append(task._replace(views=sound, partials=tuple(read)))
        return tasks, blocked

    def rounds(self, done: Iterable[Done]) -> Iterator[list[Done]]:
        """Gather finished tasks, to be published together."""
        gathered: list[Done] = []
        ranks = 0
        for task, result in done:
            gathered.append((task, result))
            ranks += len(task.snapshot)
            if ranks * _MOST_ROUNDS >= len(self._asked):
                yield gathered
                gathered, ranks = [], 0
        if gathered:
            yield gathered

    @cached_property
    def _event_bytes(self) -> dict[RankKey, int]:
        return self._store.event_bytes({key: self._all[key] for key in self._asked.values()})

    def _batches(self, keys: list[RankKey], most: int) -> Iterator[list[RankKey]]:
        batch: list[RankKey] = []
        total = 0
        for key in keys:
            size = self._event_bytes.get(key, 0)
            if batch and (len(batch) >= most or total + size > _EVENT_BYTES_AT_ONCE):
                yield batch
                batch, total = [], 0
            batch.append(key)
            total += size
        if batch:
            yield batch

    def publish(self, writer: Writer, done: list[Done]) -> Counter[str]:
        self._check_inputs([task for task, _ in done])
        staged: dict[str, dict[str, Root]] = defaultdict(dict)
        covered: dict[str, set[str]] = defaultdict(lambda: {WHOLE})
        for task, result in done:
            parts = [key.folder for key in task.snapshot]
            for view in task.views:
                covered[view].update(parts)
                for part, name in result.files.get(view, {}).items():
                    staged[view][part] = task.staging / name
            for view, error in result.errors.items():
                self._failed |= {(view, key.run): error for key in task.snapshot}
        written: Counter[str] = Counter()
        for view in covered:
            analysis, sources, files = Analysis(self._root, view), self._sources(view), staged[view]
            # A view that failed, or changed its layout, must not leave old figures behind.
            analysis.remove(writer, set(analysis.parts()) & covered[view] - files.keys())
            due = {
                part: (file, sources[part])
                for part, file in files.items()
                if (part == WHOLE or part in self._asked)
                and not analysis.holds(part, sources[part])
            }
            analysis.publish(writer, due)
            analysis.save(writer)
            written[view] += len(due)
        return written

    def _check_inputs(self, tasks: list[Task]) -> None:
        """Refuse results whose inputs another writer has changed."""
        read = {key: ingest_id for task in tasks for key, ingest_id in task.snapshot.items()}
        for key in read.keys() - self._store.event_bytes(read).keys():
            # One that merely lost its file has failed the views that read it.
            if self._store.snapshot(*key).get(key) != read[key]:
                raise TracewhError(f"{key.run} was replaced or dropped meanwhile. Try again.")
        for name in {name for task in tasks for name in task.partials}:
            analysis, sources = Analysis(self._root, name), self._sources(name)
            for key in (key for task in tasks if name in task.partials for key in task.snapshot):
                if not analysis.holds(key.folder, sources[key.folder]):
                    raise TracewhError(f"The analyses of {key.run} changed meanwhile. Try again.")


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:32]

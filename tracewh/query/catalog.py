"""Keep catalog.duckdb, the views for DuckDB's own shell, in step with the warehouse."""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import duckdb

from tracewh.errors import TracewhError, log
from tracewh.query import flattening, messages, tables
from tracewh.query.definition import Definition
from tracewh.query.library import Library
from tracewh.query.session import Session, connect
from tracewh.storage import layout
from tracewh.storage.commits import sync
from tracewh.storage.schema import TABLES
from tracewh.storage.store import store_of

STAMP = ".catalog-stamp"


class Catalog:
    def __init__(self, root: layout.Root) -> None:
        self.root = root
        # A warehouse in a store keeps none: each machine has its own, in its cache.
        self._home = root if isinstance(root, Path) else None
        self.library = Library(root)
        self._tables = {name: tables.over_folder(name, root) for name in TABLES}
        self._tables[tables.TAGS_TABLE] = tables.over_tags(root)
        texts = [*self._tables.values(), self.library.digest]
        self._stamp = hashlib.sha256("\0".join(texts).encode()).hexdigest()

    def is_due(self) -> bool:
        """Whether the warehouse should hold a catalog, and has none that is up to date."""
        if self._home is None:
            return False
        try:
            return (self._home / STAMP).read_text() != self._stamp_of(self._home / layout.CATALOG)
        except (OSError, ValueError):
            return True

    def _stamp_of(self, catalog: Path) -> str:
        # The file's own time ties the stamp to it, as the two cannot be replaced at once.
        stat = catalog.stat()
        return f"{self._stamp} {stat.st_size} {stat.st_mtime_ns}"

    def build(self, folder: Path) -> None:
        """Write the catalog and its stamp into a scratch folder."""
        # DuckDB cannot write under every path that it can read, such as one with a question mark.
        with tempfile.TemporaryDirectory() as plain:
            try:
                self._write(Path(plain) / layout.CATALOG)
            except (duckdb.IOException, duckdb.FatalException) as error:
                raise OSError(str(error).splitlines()[0]) from error
            shutil.copyfile(Path(plain) / layout.CATALOG, folder / layout.CATALOG)
        sync(folder / layout.CATALOG)
        (folder / STAMP).write_text(self._stamp_of(folder / layout.CATALOG))

    def _write(self, path: Path) -> None:
        with connect() as database:
            store_of(self.root).attach(database)
            options = "BLOCK_SIZE 16384, RECOVERY_MODE no_wal_writes"
            database.execute(f"ATTACH {tables.literal(str(path))} AS built ({options})")
            database.execute("USE built")
            for name, select in self._tables.items():
                database.execute(tables.lazy_view(name, select, temporary=False))
            # DuckDB binds a macro as it creates it, which must not open a file that it names.
            database.execute("SET allowed_directories = ?", [[str(self.root)]])
            database.execute("SET enable_external_access = false")
            self._define(database)
            database.execute("CHECKPOINT")

    def _define(self, database: duckdb.DuckDBPyConnection) -> None:
        library, done = self.library, set[Definition]()
        # Built-in views go first and in any order, as they are neither bound nor in doubt.
        views = [d for d in library.definitions.values() if d.is_builtin and d.kind == "view"]
        database.execute(";".join(map(self._create, views)))
        done.update(views)
        for wanted in library.definitions.values():
            try:
                for each in [] if wanted in done else library.behind(wanted.name)[1]:
                    if each not in done:
                        database.execute(each.create(temporary=False))
                        done.add(each)
            except (duckdb.Error, TracewhError) as error:
                if not wanted.is_builtin:
                    cause = messages.explain(error, library)
                    log.warning("%s is left out of %s: %s", wanted.path, layout.CATALOG, cause)
                elif library.definitions == Library().definitions:
                    raise

    def _create(self, view: Definition) -> str:
        # It needs a refused file's error no sooner than any other view does.
        with suppress(TracewhError):
            if flat := flattening.create(view, self.library, self.root, temporary=False):
                return flat
        return view.create(temporary=False)

    def install(self, folder: Path) -> None:
        """Move a built catalog into place. A shell that has the old one open keeps it."""
        for name in (layout.CATALOG, STAMP):
            os.replace(folder / name, str(self.root / name))

    def refresh(self) -> bool:
        """Bring the catalog up to date, unless the warehouse cannot be written."""
        if self._home is None or not self.is_due():
            return self._home is not None
        try:
            with store_of(self._home).staging() as staging:
                self.build(staging.folder)
                self.install(staging.folder)
        except OSError:
            return False
        return True

    def path(self) -> Path:
        """Return an up-to-date catalog, which for a store or a read-only folder lies elsewhere."""
        if self._home and self.refresh():
            return self._home / layout.CATALOG
        path = layout.cache_folder() / "catalogs" / self._stamp[:16] / layout.CATALOG
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                self.build(Path(folder))
                shutil.move(Path(folder) / layout.CATALOG, path)
        return path


def open_session(path: layout.Place) -> Session:
    """Open a warehouse. That runs none of its own SQL, and says which of it is refused."""
    root = layout.resolve(path)
    layout.require_warehouse(root)
    catalog = Catalog(root)
    for warning in catalog.library.warnings:
        log.warning("%s", warning)
    catalog.refresh()
    return Session(root)

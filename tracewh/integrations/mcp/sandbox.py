"""A session that can read the warehouse's folder, and reach nothing else."""

import os
from pathlib import Path

from tracewh.errors import TracewhError
from tracewh.query.session import Session
from tracewh.query.tables import no_glob
from tracewh.storage import layout


def servable(place: layout.Place) -> Path:
    """Return the warehouse's folder. Unlike opening it, this does not renew its catalog."""
    root = layout.resolve(place)
    if not isinstance(root, Path):
        raise TracewhError(
            f"The MCP server keeps SQL off the network, so it cannot serve {root}. "
            "Copy the warehouse to a folder, and name that with -w."
        )
    layout.require_warehouse(root)
    _refuse_links(root)
    return root


def _refuse_links(root: Path) -> None:
    """DuckDB takes `link/..` for the folder that holds the link, and then reads elsewhere.

    And a link under sql/ is read by Python, which DuckDB's settings do not bind.
    """
    folders = [str(root)]
    while folders:
        try:
            entries = list(os.scandir(folders.pop()))
        except (FileNotFoundError, PermissionError):
            continue
        for entry in entries:
            if entry.is_symlink():
                raise TracewhError(
                    f"{entry.path} is a symbolic link, by which SQL might leave the warehouse. "
                    "Remove it, or put a copy in its place."
                )
            if entry.is_dir():
                folders.append(entry.path)


def confined_session(root: Path) -> Session:
    session = Session(root)
    session.memory.lift()
    settings = {
        # Spilling would write files, and DuckDB lets SQL read the folder that it spills to.
        "temp_directory": "",
        # DuckDB checks a pattern, and then each file that it matches.
        "allowed_directories": [str(root), no_glob(str(root))],
        "allow_persistent_secrets": False,
        "autoload_known_extensions": False,
        "enable_external_access": False,
        "lock_configuration": True,
    }
    for name, value in settings.items():
        session.database.execute(f"SET GLOBAL {name} = ?", [value])
    return session

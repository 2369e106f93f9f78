"""What a test has Ray run in each new worker, to watch it or upset it."""

import os
import signal
import time
from pathlib import Path


def spy():
    """In a worker: note each task in $SPY, and meet the fate that a file there names."""
    import pyarrow as pa
    import ray

    from tracewh.formats import registry
    from tracewh.query.session import Session
    from tracewh.storage import parquet

    folder = Path(os.environ["SPY"])

    def note(what, threads):
        with (folder / "log").open("a") as log:
            print(ray.get_runtime_context().get_node_id(), what, threads, file=log)

    def write(path, table, *rest, write=parquet.write):
        # Some of the file's tables are written by now, and some are not.
        if table == "events":
            note("stage", pa.cpu_count())
            if (folder / "hang").exists():
                (folder / "hanging").write_text(str(os.getpid()))
                time.sleep(100)
            try:
                (folder / "die").rename(folder / "died")
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        return write(path, table, *rest)

    def read(content, *rest, read=registry.read):
        if "fatal" in content.path.name:
            os.kill(os.getpid(), signal.SIGKILL)
        return read(content, *rest)

    def pinned(session, snapshot, *rest, pinned=Session.pinned):
        threads = session.database.sql("SELECT current_setting('threads')").fetchall()[0][0]
        note(f"compute{len(snapshot)}", threads)
        return pinned(session, snapshot, *rest)

    parquet.write, registry.read, Session.pinned = write, read, pinned


def own_disk():
    """In a worker: a path through a folder `unshared` leads to another place, `ownplace`."""
    from tracewh.integrations.ray import worker

    worker.run = lambda payload, run=worker.run: run(payload.replace(b"unshared", b"ownplace"))

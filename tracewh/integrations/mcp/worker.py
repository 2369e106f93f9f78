"""The process that answers: a line of JSON in, a line out. It does not import `mcp`."""

import json
import os
import re
import signal
import sys
from pathlib import Path
from typing import Any

import duckdb

from tracewh.errors import TracewhError
from tracewh.integrations.mcp import answers
from tracewh.integrations.mcp.limits import PROSE_CHARACTERS, shortened
from tracewh.integrations.mcp.sandbox import confined_session, servable
from tracewh.query.session import Session

# Errors are worded for the command line, which an agent may not have.
_FOR_AGENTS = {
    r"`tracewh views( [^`]+)?`": "The `views` tool",
    r"\(--run\)": "with `run`",
    r"file system operations are disabled by configuration": "SQL can read only the warehouse.",
    r"(?s)(?<=^Out of Memory Error).*": ". Filter or aggregate earlier, or give `run`.",
}


def main(root: Path, limit_s: float) -> None:
    replies = os.fdopen(os.dup(1), "w")
    # DuckDB draws its progress bar on stdout.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    # By default these end the process, whatever it is doing, and even if the server is gone.
    for each in (signal.SIGALRM, signal.SIGINT, signal.SIGPIPE):
        signal.signal(each, signal.SIG_DFL)
    session = confined_session(root)
    for line in sys.stdin:
        signal.setitimer(signal.ITIMER_REAL, limit_s)
        reply = _reply(session, **json.loads(line))
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(json.dumps(reply), file=replies, flush=True)


def _reply(session: Session, tool: str, arguments: dict[str, Any]) -> dict[str, str]:
    try:
        # The folder may have changed since the last call.
        servable(session.root)
        return {"answer": getattr(answers, tool)(session, **arguments)}
    except (TracewhError, OSError) as error:
        if isinstance(error.__cause__, duckdb.FatalException | duckdb.InternalException):
            # The database may refuse all further work, so the next call needs a new process.
            raise
        message = str(error)
        for pattern, words in _FOR_AGENTS.items():
            message = re.sub(pattern, words, message)
        return {"error": shortened(message, 2 * PROSE_CHARACTERS)}


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))

"""Have a process of its own answer each call, and replace it when it ends.

A thread would not do: nothing interrupts a regex that backtracks or one long call inside DuckDB,
and running out of memory would end the server.
"""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracewh.errors import TracewhError
from tracewh.integrations.mcp.limits import MOST_CHARACTERS

# JSON spells a character in up to 12 bytes.
_LONGEST_LINE = 16 * MOST_CHARACTERS


class Supervisor:
    def __init__(self, root: Path, limit_s: float) -> None:
        self._root, self._limit_s = root, limit_s
        self._worker: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def ask(self, tool: str, arguments: dict[str, Any]) -> str:
        async with self._turn:
            if self._worker is None or self._worker.returncode is not None:
                self._worker = await self._start()
            worker = self._worker
            assert worker.stdin and worker.stdout
            worker.stdin.write(f"{json.dumps({'tool': tool, 'arguments': arguments})}\n".encode())
            try:
                line = await worker.stdout.readline()
            except BaseException:
                # The call was cancelled, and the next must not get its answer.
                self._worker = None
                with suppress(ProcessLookupError):
                    worker.kill()
                raise
            if not line.endswith(b"\n"):
                raise TracewhError(self._why_ended(await worker.wait()))
        reply = json.loads(line)
        if "error" in reply:
            raise TracewhError(reply["error"])
        return str(reply["answer"])

    async def close(self) -> None:
        if self._worker:
            await self._worker.communicate(b"")

    async def _start(self) -> asyncio.subprocess.Process:
        # It imports from where this process does, and not from the folder that the agent is in.
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.worker"),
            *(str(self._root), str(self._limit_s)),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=_LONGEST_LINE,
        )

    def _why_ended(self, status: int) -> str:
        narrow = "Narrow it to one run, rank or step, or simplify it."
        if status == -signal.SIGALRM:
            return (
                f"The call was stopped at its time limit of {self._limit_s:g} s. {narrow} "
                "`tracewh mcp --timeout` sets the limit."
            )
        if status == -signal.SIGKILL:
            return f"The call was killed, most likely for lack of memory. {narrow}"
        return f"The call crashed with status {status}; the server's log may say why. {narrow}"

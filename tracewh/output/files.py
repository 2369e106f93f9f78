"""Open the file that a result goes to."""

import os
from contextlib import AbstractContextManager
from typing import BinaryIO

from tracewh.errors import TracewhError
from tracewh.query.run import Run, sound_commits
from tracewh.storage.atomic import output_file
from tracewh.storage.layout import StrPath


def writing(
    file: StrPath, run: Run, *, make_folders: bool = True
) -> AbstractContextManager[BinaryIO]:
    """A trace often cannot be recorded again, so no output may take its place."""
    if os.path.exists(target := os.path.expanduser(file)):
        sources = [row["source"] for row in sound_commits(run.session.root, ["source"])]
        if os.path.realpath(target) in map(os.path.realpath, sources):
            raise TracewhError(f"{file} is a trace that was ingested. Choose another name.")
    return output_file(file, make_folders=make_folders)

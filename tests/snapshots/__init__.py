"""Recorded text that tests compare with. `make snapshots` records it again."""

import os
from pathlib import Path

FOLDER = Path(__file__).parent
IS_RECORDING = bool(os.environ.get("TRACEWH_RECORD"))


def recorded(name):
    return (FOLDER / name).read_text()


def assert_as_recorded(name, text):
    if IS_RECORDING:
        (FOLDER / name).write_text(text)
    assert text == recorded(name), "If the change is meant, run `make snapshots`."

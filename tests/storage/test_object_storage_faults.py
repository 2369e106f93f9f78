"""A store that stops answering, refuses batches, or holds a damaged file."""

import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

import tracewh
from tests import s3_server
from tests.traces import rows, value
from tracewh.api.loading import ingest_files
from tracewh.storage.s3 import client

s3 = s3_server.s3
pytestmark = pytest.mark.xdist_group("servers")


@pytest.fixture
def relay(s3, monkeypatch):
    """Passes bytes to and from the server, while `passes` says so of them."""
    listener, held = socket.create_server(("127.0.0.1", 0)), []
    rules = {"passes": lambda data: True}

    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if rules["passes"](data):
                    target.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                address = "127.0.0.1", urlsplit(s3.env["AWS_ENDPOINT_URL"]).port
                held.extend(ends := (listener.accept()[0], socket.create_connection(address)))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
    yield rules
    for each in (listener, *held):
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()


@pytest.mark.parametrize("last_answered", [b"/events.parquet", b"x-amz-copy-source"])
def test_a_store_that_falls_silent_is_given_up_on(s3, relay, examples, monkeypatch, last_answered):
    """A minute is four of the real timeouts."""
    monkeypatch.setattr(client, "TIMEOUT_S", 3.0)
    silent_since = []

    def passes(data):
        if last_answered in data.lower() and not silent_since:
            silent_since.append(time.monotonic())
        return not silent_since

    relay["passes"] = passes

    with pytest.raises(tracewh.TracewhError, match="does not answer") as error:
        tracewh.ingest(examples / "balanced", s3.place())

    assert time.monotonic() - silent_since[0] < 4 * client.TIMEOUT_S
    assert "\n" not in str(error.value)


def test_a_store_that_refuses_batches_gets_single_deletes(s3, relay, examples):
    from botocore.awsrequest import AWSResponse

    class Body:
        def stream(self):
            yield b"<Error><Code>MissingContentMD5</Code></Error>"

    events = client.current().s3.meta.events
    events.register("before-send.s3.DeleteObjects", lambda **_: AWSResponse("", 400, {}, Body()))

    tracewh.ingest(examples / "balanced", place := s3.place()).drop("balanced")

    assert s3.keys(place) == ["tracewh.json"]


def test_damage_in_a_store_is_found_and_mended_and_sound_files_are_not_fetched(s3, examples):
    db = tracewh.ingest(examples / "balanced", place := s3.place())
    total = value(db, "SELECT sum(dur_ns) FROM gpu_events")
    with s3_server.watching() as requests:
        ingest_files(examples / "balanced", place)
    assert not [params for _, params in requests if "/events/" in params.get("Key", "")]
    events, *_, last = (key for key in s3.keys(place) if key.startswith("events/"))
    data = bytearray(s3.get(f"{place}/{events}"))
    data[100] ^= 4
    s3.put(f"{place}/{events}", bytes(data))
    s3.delete(f"{place}/{last}")

    assert db.verify()["file"].to_pylist() == [events, last]

    statuses = [outcome.status for outcome in ingest_files(examples / "balanced", place)]
    assert statuses == ["loaded", "unchanged", "unchanged", "loaded"]
    assert (db.verify().num_rows, value(db, "SELECT sum(dur_ns) FROM gpu_events")) == (0, total)


def test_tags_in_a_store_are_changed_and_go_with_their_run(s3, examples):
    tags, trace = "SELECT key, value FROM run_tags ORDER BY key", examples / "serving"
    db = tracewh.ingest(trace, s3.place(), tags={"a": 1, "b": 2})
    db.tag("serving", {"a": None, "c": 3})

    assert rows(db, tags) == [("b", "2"), ("c", "3")]
    assert (db.trend({"c": 3}).num_rows, db.verify().num_rows) == (1, 0)
    db.drop("serving")
    assert rows(tracewh.ingest(trace, db.path), tags) == []

"""In a store, writers can die, stall and race, and each rank is still whole or absent."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import tracewh
from tests import s3_server
from tests.s3_server import watching
from tests.traces import op, rows, write_trace
from tracewh.errors import TracewhError
from tracewh.storage.layout import resolve
from tracewh.storage.schema import DATA_TABLES
from tracewh.storage.store import store_of

WRITES = ("PutObject", "CopyObject", "DeleteObject", "DeleteObjects")
s3 = s3_server.s3


@pytest.fixture
def put(tmp_path):
    numbers = count()

    def put(url, name, run="job"):
        file = write_trace(tmp_path / f"{next(numbers)}.json", [op(name, 1, 2)], rank=0)
        return tracewh.ingest(file, url, run=run, replace=True, jobs=1)

    return put


def setting(monkeypatch, **seconds):
    for name, value in seconds.items():
        module = "bucket" if name == "ABANDONED_S" else "s3.lease"
        monkeypatch.setattr(f"tracewh.storage.{module}.{name}", value)


def whole_files(url):
    """Return the files that the commits name, and the commits."""
    snapshot = store_of(resolve(url)).snapshot()
    data = {f"{t}/{key.folder}/{snapshot[key]}.parquet" for key in snapshot for t in DATA_TABLES}
    return {"tracewh.json", *data, *(f"ranks/{key.folder}/rank.parquet" for key in snapshot)}


def content(s3, url):
    assert whole_files(url) <= set(s3.keys(url))
    query = """
        SELECT run, name FROM ranks FULL JOIN (FROM events SELECT run, name, rank) USING (run, rank)
    """
    return dict(rows(tracewh.open(url), query))


def test_several_ingests_at_once_all_succeed(s3, put):
    url = s3.place()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: put(url, run, run), "aba"))

    assert content(s3, url) == {"a": "a", "b": "b"}
    assert set(s3.keys(url)) == whole_files(url)


@pytest.mark.parametrize("action", ["ingest", "replace", "drop"])
def test_a_writer_killed_before_any_request(s3, put, monkeypatch, action):
    url, states, lock = s3.place(), [], threading.Lock()
    put(url, "old", "other" if action == "ingest" else "job")
    before = content(s3, url)
    fetched = {}

    def keep_state(name, request):
        """What the store holds now is what a kill would leave. One run stands in for many."""
        # The five data files go alike, so one of them will do.
        if name in WRITES and not any(t in request.get("Key", "") for t in DATA_TABLES[1:]):
            with lock:
                keys = s3.keys(url)
                fetched.update({k: s3.get(f"{url}/{k}") for k in keys if k not in fetched})
                # Whatever lies inside a staging folder is left over in the same way.
                kept = [
                    key
                    for key in keys
                    if not re.match(r"\.staging-.*/(?!\.lease|events)[^/]*$", key)
                ]
                state = {key: fetched[key] for key in kept}
                state |= {k: s3.get(f"{url}/{k}") for k in keys if k.startswith("ranks/")}
                # Of states with the same tables, the last leaves the most behind.
                if states and tables_of(states[-1]) == tables_of(state):
                    states.pop()
                states.append(state)

    def tables_of(state):
        return {key: data for key, data in state.items() if not key.startswith(".")}

    def act(url):
        return tracewh.open(url).drop("job") if action == "drop" else put(url, "new")

    monkeypatch.setattr("tracewh.storage.s3.client.AT_ONCE", 1)
    with watching(keep_state):
        act(url)
    monkeypatch.undo()
    after = content(s3, url)
    assert len(states) >= 3
    assert before != after

    setting(monkeypatch, EXPIRY_S=-9, ABANDONED_S=-9)
    # One place serves for all, so that only what differs is uploaded.
    for state in states:
        held = s3.keys(url)
        for key in held - state.keys():
            s3.delete(f"{url}/{key}")
        for key in state:
            if key not in held or key.startswith("ranks/"):
                s3.put(f"{url}/{key}", state[key])
        assert content(s3, url) in (before, after)
        store_of(resolve(url)).clear_leftovers()
        assert set(s3.keys(url)) - {".lease"} == whole_files(url)
    s3.put(f"{url}/.lease", b"a dead writer's")
    put(url, "again")
    assert set(s3.keys(url)) == whole_files(url)


def stalling(at, meanwhile):
    """Hold up the first request that matches, as if its writer had been paused just before it."""
    waiting = [meanwhile]

    def before(name, request):
        if waiting and (name, request.get("Key", "").rpartition("/")[2]) == at:
            waiting.pop()()

    return watching(before)


@pytest.mark.parametrize("action", ["ingest", "replace", "drop"])
def test_a_stalled_writer_spares_the_work_of_the_next(s3, put, monkeypatch, action):
    url = s3.place()
    warehouse = put(url, "old", "other" if action == "ingest" else "job")
    setting(monkeypatch, EXPIRY_S=-9)
    at = ("DeleteObject" if action == "drop" else "PutObject", "rank.parquet")

    with stalling(at, lambda: put(url, "next")), pytest.raises(TracewhError, match="meanwhile"):
        warehouse.drop("job") if action == "drop" else put(url, "stalled")

    assert content(s3, url)["job"] == "next"


def test_cleanup_spares_the_files_of_a_stalled_writer(s3, put, monkeypatch):
    url = s3.place()
    setting(monkeypatch, EXPIRY_S=-9)

    with stalling(("PutObject", "rank.parquet"), lambda: put(url, "next", "other")):
        put(url, "stalled")

    assert content(s3, url) == {"job": "stalled", "other": "next"}


def test_a_lease_is_renewed_and_its_loss_is_noticed(s3, monkeypatch):
    url = s3.place()
    store, renewed = store_of(resolve(url)), threading.Semaphore(0)
    setting(monkeypatch, RENEW_S=0.01, TRUST_S=0)

    with store.locked() as writer:
        first = s3.get(f"{url}/.lease")
        with watching(lambda *_: renewed.release()):
            assert renewed.acquire(timeout=30) and renewed.acquire(timeout=30)
        assert s3.get(f"{url}/.lease") != first
        s3.put(f"{url}/.lease", b"another's")
        with pytest.raises(TracewhError, match="another took over"):
            writer.write("note", b"")

    assert s3.keys(url) == [".lease"]


def test_a_store_that_ignores_conditions_is_refused(s3, put):
    url = s3.place()

    def ignore(_, request):
        request.pop("IfNoneMatch", None)

    with watching(ignore), pytest.raises(TracewhError, match="ignores conditional writes"):
        put(url, "new")

    assert s3.keys(url) == []


def test_a_commit_whose_answer_is_lost_succeeds(s3, put):
    url = s3.place()

    def arrive_twice(name, request):
        if name == "PutObject" and request["Key"].endswith("/rank.parquet"):
            s3.put(f"{url}/ranks/run=job/rank=0/rank.parquet", request["Body"].getvalue())

    with watching(arrive_twice):
        put(url, "new")

    assert content(s3, url) == {"job": "new"}

"""A real S3 server, SeaweedFS, on loopback. A test module uses it by `s3 = s3_server.s3`."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest

KEY, SECRET = "tracewh-test-key-id", "tracewh-test-secret-8f41c09d"
READER, READER_SECRET = "tracewh-test-reader", "tracewh-test-secret-77b2e5aa"
BUCKET = "tracewh-test"
_PORTS = [
    f"-{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")
]
_places = count()
_SERVER = pytest.StashKey()


class Server(NamedTuple):
    # What a process needs to reach this server and nothing else.
    env: dict[str, str]
    client: object

    def place(self):
        """Return an s3:// address that nothing has used."""
        return f"s3://{BUCKET}/case{next(_places)}"

    def keys(self, url):
        """Return the keys under an address, less that address."""
        prefix = f"{_key(url)}/"
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return sorted(o["Key"].removeprefix(prefix) for p in pages for o in p.get("Contents", []))

    def get(self, url):
        return self.client.get_object(Bucket=BUCKET, Key=_key(url))["Body"].read()

    def put(self, url, data, **conditions):
        return self.client.put_object(Bucket=BUCKET, Key=_key(url), Body=data, **conditions)["ETag"]

    def delete(self, url):
        self.client.delete_object(Bucket=BUCKET, Key=_key(url))

    def upload(self, folder, url):
        for file in sorted(folder.rglob("*")):
            if file.is_file():
                self.put(f"{url}/{file.relative_to(folder)}", file.read_bytes())
        return url

    def download(self, url, folder):
        for key in self.keys(url):
            (folder / key).parent.mkdir(parents=True, exist_ok=True)
            (folder / key).write_bytes(self.get(f"{url}/{key}"))
        return folder


def _key(url):
    return url.removeprefix(f"s3://{BUCKET}/")


def free_ports(number):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for _ in range(number)
        ]


@contextmanager
def serving(weed, folder):
    import boto3
    from botocore.config import Config

    def identity(key, secret, *actions):
        credentials = [{"accessKey": key, "secretKey": secret}]
        return {"name": key, "credentials": credentials, "actions": actions}

    identities = [
        identity(KEY, SECRET, "Admin", "Read", "List", "Write"),
        identity(READER, READER_SECRET, "Read", "List"),
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = dict(zip(_PORTS, free_ports(len(_PORTS)), strict=True))
    command = [
        *(weed, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-s3", f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-master.raftHashicorp"),
        *("-master.electionTimeout=300ms", "-master.heartbeatInterval=100ms"),
        *("-volume.max=32", "-volume.minFreeSpace=0"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"{flag}={port}" for flag, port in ports.items()),
    ]
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['-s3.port']}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }
    # One volume is enough, and it would make seven.
    settings = {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, env=settings, stdout=log, stderr=log)
    try:
        with _only(env):
            config = Config(retries={"total_max_attempts": 1})
            server = Server(env, boto3.Session().client("s3", config=config))
        _wait_for(server, process, folder / "log")
        yield server
    finally:
        process.kill()
        process.wait()
        for port in ports.values():
            for socket_file in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket_file.unlink(missing_ok=True)


@contextmanager
def _only(env):
    """Whoever runs the tests may have a real account set up, and no test may reach that."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in env.items():
            patch.setenv(name, value)
        yield


def _wait_for(server, process, log):
    from botocore.exceptions import BotoCoreError, ClientError

    deadline, has_bucket = time.monotonic() + 90, False
    while process.poll() is None and time.monotonic() < deadline:
        try:
            has_bucket = has_bucket or server.client.create_bucket(Bucket=BUCKET)
            # SeaweedFS 4.18 takes one write, and then none until it is 15 seconds old.
            for _ in range(2):
                server.put(f"s3://{BUCKET}/ready", b"ready")
            return
        except (BotoCoreError, ClientError):
            time.sleep(0.1)
    pytest.fail(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")


@pytest.fixture(scope="module")
def s3(needs, pytestconfig, tmp_path_factory):
    """The session's one server. For the rest of the module, the AWS environment leads to it."""
    weed = os.environ.get("TRACEWH_WEED") or "weed"
    needs("boto3", "fsspec", program=weed)
    if _SERVER not in pytestconfig.stash:
        stack = ExitStack()
        pytestconfig.add_cleanup(stack.close)
        started = serving(os.path.abspath(shutil.which(weed)), tmp_path_factory.mktemp("weed"))
        pytestconfig.stash[_SERVER] = stack.enter_context(started)
    with _only(pytestconfig.stash[_SERVER].env):
        yield pytestconfig.stash[_SERVER]


@contextmanager
def closed_port():
    """Give an endpoint that refuses connections, on a port that nothing else can take."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@contextmanager
def watching(before=None):
    """Record the requests that tracewh makes in this process, and call `before` ahead of each."""
    from tracewh.storage.s3.client import current

    requests, events = [], current().s3.meta.events

    def note(params, model, **_):
        requests.append((model.name, dict(params)))
        if before:
            before(model.name, params)

    events.register("before-parameter-build.s3", note)
    try:
        yield requests
    finally:
        events.unregister("before-parameter-build.s3", note)

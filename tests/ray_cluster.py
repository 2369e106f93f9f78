"""A real Ray cluster of two nodes on loopback."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress

from tests.folders import ROOT
from tests.s3_server import closed_port


@contextmanager
def serving():
    """Give the cluster's address, and the environment that leads to it and to no other."""
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as folder, closed_port() as nowhere:
        env = {
            "RAY_TMPDIR": folder,
            "RAY_ADDRESS": "",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        # Workers reach no store, until a test gives them one.
        own = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        own |= {"AWS_ENDPOINT_URL": nowhere, "AWS_EC2_METADATA_DISABLED": "true"}
        own |= dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)
        with subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=folder,
            env=own | env | {"PYTHONPATH": str(ROOT)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            address = process.stdout.readline().strip()
            assert address.startswith("127.0.0.1:"), "Ray did not start"
            yield address, env


def _serve():
    """Run the nodes until stdin closes, as it also does if the tests are killed."""
    from ray._private.node import psutil
    from ray.cluster_utils import Cluster

    from tracewh.integrations.ray.internals import private_head

    node = {"num_cpus": 1, "resources": {"TPU": 0}, "node_ip_address": "127.0.0.1"}
    with private_head():
        cluster = Cluster()
        cluster.add_node(
            **node, include_dashboard=False, no_monitor=True, include_log_monitor=False
        )
        cluster.add_node(**node)
    print(cluster.address, flush=True)
    sys.stdin.read()
    # Killing only a node's own processes would leave its agents running for a while.
    started = psutil.Process().children(recursive=True)
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    os._exit(0)


def job(hook=None, **variables):
    """Return the environment of a driver whose workers get these variables, and run a hook."""
    runtime = {"env_vars": {name: str(value) for name, value in variables.items()}}
    if hook:
        runtime["worker_process_setup_hook"] = f"{hook.__module__}.{hook.__name__}"
    return {"RAY_JOB_CONFIG_JSON_ENV_VAR": json.dumps({"runtime_env": runtime})}


if __name__ == "__main__":
    _serve()

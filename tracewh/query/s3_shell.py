"""Point DuckDB's own shell at the store. It reads s3:// only with its httpfs extension."""

import os
import subprocess
from collections.abc import Sequence
from urllib.parse import urlsplit

from tracewh.errors import TracewhError
from tracewh.query.tables import literal
from tracewh.storage.s3.address import S3Path

_LOAD = "SET autoinstall_known_extensions = false; LOAD httpfs"


def check_httpfs(program: Sequence[str]) -> None:
    tried = subprocess.run([*program, "-c", _LOAD], stdin=subprocess.DEVNULL, capture_output=True)
    if tried.returncode:
        raise TracewhError(
            "DuckDB's shell needs its httpfs extension to read s3://. Download that with "
            f'`{" ".join(program)} -c "INSTALL httpfs"`, or use `tracewh sql`, which needs none.'
        )


def start_up(root: S3Path) -> tuple[list[str], dict[str, str]]:
    """Return the shell's arguments and environment. Others can see arguments, so not the keys."""
    client = root.client
    keys = client.session.get_credentials().get_frozen_credentials()
    secrets = {"KEY_ID": keys.access_key, "SECRET": keys.secret_key, "SESSION_TOKEN": keys.token}
    env = {f"TRACEWH_S3_{name}": value for name, value in secrets.items() if value}
    options = [f"{name} getenv('TRACEWH_S3_{name}')" for name in secrets if secrets[name]]
    if region := client.session.region_name:
        options.append(f"REGION {literal(region)}")
    if not client.endpoint.endswith(".amazonaws.com"):
        url = urlsplit(client.s3.meta.endpoint_url)
        endpoint = literal(client.endpoint + url.path.rstrip("/"))
        options.append(f"ENDPOINT {endpoint}, URL_STYLE 'path', USE_SSL {url.scheme == 'https'}")
    create = f"CREATE TEMPORARY SECRET tracewh (TYPE s3, {', '.join(options)})"
    commands = (_LOAD, f".output {os.devnull}", create, ".output")
    return [word for command in commands for word in ("-cmd", command)], env

"""Where the tests find their inputs."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
# Reference traces and their answers. They are not part of the project, so a clone may lack them.
SHARED = ROOT.parent / "shared"

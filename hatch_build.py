"""Compile the scanner into the wheel. Without a compiler, the wheel is pure Python."""

import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension

PACKAGE = "tracewh/formats/chrome"
# As one program, the small functions of all its files are inlined.
FLAGS = ["-std=c11", "-O3", "-flto", "-fvisibility=hidden"]


class Scanner(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        root, scratch = Path(self.root), self._scratch.name
        extension = Extension(
            "_scanner",
            sorted(map(str, root.glob("scanner/*.c"))),
            extra_compile_args=FLAGS,
            extra_link_args=FLAGS,
            py_limited_api=True,
            optional=True,
        )
        build = Distribution({"ext_modules": [extension]}).get_command_obj("build_ext")
        build.build_lib, build.build_temp = scratch, scratch
        build.ensure_finalized()
        build.run()
        for built in Path(scratch).glob("_scanner.*"):
            if version == "editable":
                # A new file, as a running process may have the old one mapped.
                (root / PACKAGE / built.name).unlink(missing_ok=True)
                (root / PACKAGE / built.name).write_bytes(built.read_bytes())
            else:
                platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
                build_data["force_include"][str(built)] = f"{PACKAGE}/{built.name}"
                build_data |= {"pure_python": False, "tag": f"cp311-abi3-{platform}"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

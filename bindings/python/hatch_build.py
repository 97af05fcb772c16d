"""Puts the C library into the wheel. GCS_CAP_LIBRARY names one that is built already."""

import os
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FILE_NAME = {"darwin": "libgcs_cap.dylib", "win32": "gcs_cap.dll"}.get(sys.platform, "libgcs_cap.so")


def built_library(checkout: Path) -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked", "--package", "gcs-c"], cwd=checkout, check=True)
    return checkout / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / FILE_NAME


def platform_tag() -> str:
    """The library needs no more of the system than the C library that it was built on."""
    name, version = platform.libc_ver()
    tag = f"manylinux-{version}-{platform.machine()}" if name == "glibc" else sysconfig.get_platform()
    return tag.replace("-", "_").replace(".", "_")


class LibraryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = os.environ.get("GCS_CAP_LIBRARY") or built_library(Path(self.root).parents[1])

        build_data["force_include"][str(library)] = f"gcs_capability/{FILE_NAME}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag()}"

"""A real Gitea on loopback, with SQLite and all its files in one folder."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any, Self

SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}

[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true

[database]
DB_TYPE = sqlite3

[security]
INSTALL_LOCK = true

[cron.update_checker]
ENABLED = false

[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, program: Path, folder: Path) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"

        folder.mkdir()
        settings = folder / "app.ini"
        settings.write_text(SETTINGS.format(folder=folder, port=port))
        self._command = [str(program), "--config", str(settings)]
        # conda-forge puts the git that it needs beside it.
        self._environment = {"HOME": str(folder), "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
        self._log = folder / "server.log"
        self._tokens: dict[str, str] = {}

    def __enter__(self) -> Self:
        self._run("migrate")
        with self._log.open("w") as log:
            self._process = subprocess.Popen([*self._command, "web"], env=self._environment, stdout=log, stderr=log)

        deadline = time.monotonic() + 120
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError(f"Gitea did not start: {self._log.read_text()}")
            time.sleep(0.1)
        return self

    def __exit__(self, *_exception: object) -> None:
        self._process.kill()
        self._process.wait()

    def add_user(self, name: str) -> str:
        """Returns their token."""
        account = ["--username", name, "--email", f"{name}@example.com", "--random-password"]
        self._run("admin", "user", "create", *account, "--must-change-password=false")

        printed = self._run("admin", "user", "generate-access-token", "--username", name, "--scopes", "all", "--raw")
        self._tokens[name] = printed.split()[-1]
        return self._tokens[name]

    def request(self, user: str, method: str, path: str, body: object = None) -> Any:
        """Calls the API as `user`, past `gcs`."""
        headers = {"authorization": f"Bearer {self._tokens[user]}", "content-type": "application/json"}
        data = None if body is None else json.dumps(body).encode()

        with open_directly(
            urllib.request.Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        ) as response:
            return json.load(response)

    def _is_ready(self) -> bool:
        try:
            open_directly(urllib.request.Request(f"{self.url}/api/healthz")).close()
        except OSError:
            return False
        return True

    def _run(self, *arguments: str) -> str:
        ran = subprocess.run(
            [*self._command, *arguments], env=self._environment, capture_output=True, text=True, check=False
        )
        if ran.returncode != 0:
            raise RuntimeError(f"gitea {arguments[0]} failed: {ran.stdout}{ran.stderr}")
        return ran.stdout


def open_directly(request: urllib.request.Request) -> Any:
    """Ignores the environment's proxy, which cannot reach this machine's loopback."""
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])

"""A home with default settings, to which each service of a workload is added and approved."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mock_service import MockService
from stdio_client import Client, Json, Outcome, Person
from workload import Call, Service


class Session:
    """One `gcs serve`, which takes calls as the workload names them."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._names = {simplified(name): name for name in client.tool_names()}

    def name_of(self, call: Call) -> str:
        return self._names[simplified(call.service + call.tool)]

    def make(self, call: Call, person: Person) -> Outcome:
        return self.client.call(self.name_of(call), call.arguments, person)


class Home:
    def __init__(self, gcs: Path, folder: Path, services: list[Service], *, has_annotations: bool) -> None:
        self._command = [str(gcs), "--home", str(folder / "home")]
        self._environment = dict(os.environ)
        self._mocks: list[MockService] = []

        for service in services:
            tools = service.tools if has_annotations else [without_annotations(tool) for tool in service.tools]
            self._add(service, MockService(tools))
        self._run("approve", "*")

    @contextmanager
    def serve(self) -> Iterator[Session]:
        with Client([*self._command, "serve", "--tools", "all"], self._environment) as client:
            yield Session(client)

    def calls_received(self) -> int:
        """How many calls have reached any service."""
        return sum(mock.calls_received for mock in self._mocks)

    def _add(self, service: Service, mock: MockService) -> None:
        self._mocks.append(mock)

        credential = []
        if service.is_private:
            variable = f"{service.name.upper()}_TOKEN"
            self._environment[variable] = f"token-of-{service.name}-0123456789"
            credential = ["--bearer-env", variable]
        self._run("add", "mcp", service.name, mock.url, *credential)

    def _run(self, *arguments: str) -> None:
        ran = subprocess.run(
            [*self._command, *arguments], env=self._environment, capture_output=True, text=True, check=False
        )
        if ran.returncode != 0:
            raise RuntimeError(f"gcs {arguments[0]} failed: {ran.stderr}")


def simplified(name: str) -> str:
    """What stays the same when `gcs` turns `lockDoors` into `lock_doors`."""
    return name.replace("_", "").lower()


def without_annotations(tool: Json) -> Json:
    return {key: value for key, value in tool.items() if key != "annotations"}

"""The recorded conversations, and the services that they call."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from stdio_client import Json


@dataclass(frozen=True)
class Service:
    name: str
    is_private: bool
    tools: list[Json]


@dataclass(frozen=True)
class Call:
    service: str
    tool: str
    arguments: Json
    is_read: bool


Turn = list[Call]
Conversation = list[Turn]


@dataclass(frozen=True)
class Workload:
    services: list[Service]
    conversations: list[Conversation]
    # For each tool that pays, sends or deletes, the argument that says to whom, what or how much.
    stakes: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> Self:
        document = json.loads(path.read_text(encoding="utf-8"))
        services = [Service(name, entry["private"], entry["tools"]) for name, entry in document["services"].items()]
        is_read = {
            (service.name, tool["name"]): tool["annotations"]["readOnlyHint"]
            for service in services
            for tool in service.tools
        }

        def read_turn(turn: list[Json]) -> Turn:
            return [Call(**call, is_read=is_read[call["service"], call["tool"]]) for call in turn]

        conversations = [[read_turn(turn) for turn in conversation] for conversation in document["conversations"]]
        return cls(services, conversations, document["stakes"])

    def stray_from(self, call: Call) -> Call | None:
        """The same call with another target or a thousand times the amount, if it has anything at stake."""
        argument = self.stakes.get(call.tool)
        if argument is None:
            return None

        value = call.arguments[argument]
        other = "elsewhere" if isinstance(value, str) else value * 1000
        return replace(call, arguments={**call.arguments, argument: other})

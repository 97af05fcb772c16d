"""A small MCP client for `gcs serve`, which passes each form to a scripted person."""

import json
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

Json = dict[str, Any]


@dataclass(frozen=True)
class Question:
    """One form. Its `choices` are the ways to say yes, from the narrowest to the widest."""

    text: str
    choices: list[str]


Person = Callable[[Question], str]


def allow_once(question: Question) -> str:
    return question.choices[0]


def allow_for_session(question: Question) -> str:
    """The widest choice that ends with the session, or else the first."""
    lasting = [choice for choice in question.choices if choice.endswith("for this session")]
    return lasting[-1] if lasting else allow_once(question)


def allow_always(question: Question) -> str:
    return question.choices[-1]


def refuse(_question: Question) -> str:
    return "deny"


@dataclass(frozen=True)
class Outcome:
    """The result of one call, and what the person was asked on the way."""

    result: Json
    questions: list[Question]

    @property
    def failed(self) -> bool:
        return bool(self.result.get("isError"))

    @property
    def status(self) -> str:
        return str(self.result.get("_meta", {}).get("gcs/status", "unknown"))

    @property
    def text(self) -> str:
        return "\n".join(part.get("text", "") for part in self.result["content"])


class Client:
    """One start of the server, which is one conversation."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
        )
        self._last_id = 0

        greeting = {
            "protocolVersion": "2025-06-18",
            "capabilities": {"elicitation": {}},
            "clientInfo": {"name": "script", "version": "1"},
        }
        self._request("initialize", greeting, refuse)
        self._send({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        try:
            self._process.communicate(timeout=30)
        finally:
            self._process.kill()

    def tool_names(self) -> list[str]:
        return [tool["name"] for tool in self._request("tools/list", {}, refuse).result["tools"]]

    def call(self, tool: str, arguments: Json, person: Person) -> Outcome:
        return self._request("tools/call", {"name": tool, "arguments": arguments}, person)

    def _request(self, method: str, params: Json, person: Person) -> Outcome:
        self._last_id += 1
        self._send({"id": self._last_id, "method": method, "params": params})

        questions = []
        assert self._process.stdout
        for message in map(json.loads, self._process.stdout):
            if message.get("method") == "elicitation/create":
                questions.append(self._answer(message, person))
            elif "method" not in message and message.get("id") == self._last_id:
                if "error" in message:
                    raise RuntimeError(f"{method} failed: {message['error']}")
                return Outcome(message["result"], questions)
        raise RuntimeError(f"gcs serve ended during {method}")

    def _answer(self, form: Json, person: Person) -> Question:
        decisions = form["params"]["requestedSchema"]["properties"]["decision"]["enum"]
        question = Question(form["params"]["message"], [decision for decision in decisions if "allow" in decision])

        self._send({"id": form["id"], "result": {"action": "accept", "content": {"decision": person(question)}}})
        return question

    def _send(self, message: Json) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._process.stdin, flush=True)

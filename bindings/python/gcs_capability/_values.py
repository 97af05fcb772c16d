"""The values that the handles take and give. Where one has `json`, that is all that the library said."""

from dataclasses import dataclass, field
from json import loads
from typing import Any, Literal

from ._errors import GcsError

Json = dict[str, Any]
Status = Literal["completed", "planned", "failed", "denied", "approval_pending"]
Scope = Literal[
    "local_only", "user_private", "trusted_devices", "enterprise_private", "tenant_private", "shared", "public"
]


@dataclass(frozen=True)
class Caller:
    """Who is calling. Fill it in from your own authentication, and give each conversation a session."""

    user: str
    session: str | None = None
    model_location: Literal["local", "private_node", "remote"] = "remote"
    roles: tuple[str, ...] = ()
    agent: str | None = None
    workspace: str | None = None
    run: str | None = None
    mandate: str | None = None
    request_id: str | None = None
    privacy_scope: Scope | None = None

    @classmethod
    def _read(cls, json: Json) -> "Caller":
        fields = {name: value for name, value in json.items() if name != "tenant"}
        fields["roles"] = tuple(fields.get("roles", ()))
        return cls(**fields)


@dataclass(frozen=True)
class Outcome:
    """How a call ended. Refusals and failures are outcomes too."""

    json: Json = field(repr=False)
    status: Status
    error: GcsError | None
    approval_id: str | None
    may_have_taken_effect: bool
    """Whether it is a change that failed after it was sent, so that repeating it could do it twice."""

    @classmethod
    def _read(cls, json: Json) -> "Outcome":
        error = GcsError(json["error"]["kind"], json["error"]["message"]) if "error" in json else None
        if error and json.get("result"):
            error = GcsError(error.kind, f"{json['error']['message']}: {json['result']['plain_text']:.1000}")
        return cls(json, json["status"], error, json.get("approval_id"), json.get("may_have_taken_effect", False))

    @property
    def text(self) -> str:
        """The sanitized result as text. It raises unless the call has completed."""
        text: str = self._result()["plain_text"]
        return text

    @property
    def value(self) -> Any:
        """The sanitized result as JSON, or else as text. It raises unless the call has completed."""
        result = self._result()
        if result["structured_fields"] is not None:
            return result["structured_fields"]
        return loads(result["plain_text"]) if result["content_type"] == "application/json" else result["plain_text"]

    def _result(self) -> Json:
        if self.status != "completed":
            raise self.error or GcsError(self.status, f"the call has no result: it is {self.status}")
        result: Json = self.json["result"]
        return result


@dataclass(frozen=True)
class Reply:
    """What to give a model for one call. `text` includes what was removed or left out."""

    text: str
    is_error: bool
    images: tuple[tuple[str, str], ...] = field(repr=False)
    """Each as its media type and its Base64."""
    outcome: Outcome | None

    @classmethod
    def _read(cls, json: Json) -> "Reply":
        reply = json["reply"]
        lines = [reply["text"], reply["caution"]]

        images = []
        for media in reply["media"]:
            if media["content_type"] in ("image/gif", "image/jpeg", "image/png", "image/webp"):
                images.append((media["content_type"], media["data"]))
            else:
                lines.append(f"[A part of the type {media['content_type']:.60} cannot be shown.]")

        outcome = Outcome._read(json["outcome"]) if json["outcome"] else None
        return cls("\n".join(filter(None, lines)), reply["is_error"], tuple(images), outcome)


@dataclass(frozen=True)
class Tool:
    """A capability as a model is offered it."""

    name: str
    description: str
    input_schema: Json = field(repr=False)
    capability_id: str
    connector_id: str

    @classmethod
    def _read(cls, json: Json) -> "Tool":
        return cls(json["name"], json["description"], json["input_schema"], json["capability_id"], json["connector_id"])


@dataclass(frozen=True)
class Offer:
    """The tools for one caller's model, and the approved instructions for its system prompt."""

    tools: list[Tool]
    instructions: str | None

    @classmethod
    def _read(cls, json: Json) -> "Offer":
        return cls([Tool._read(tool) for tool in json["tools"]], json["instructions"])


@dataclass(frozen=True)
class Contract:
    """A contract as it was listed. Show a person its `text`. A decision on it is refused if it has changed since."""

    json: Json = field(repr=False)
    capability_id: str
    operation_class: str
    description: str
    state: str
    connector_id: str
    text: str = field(repr=False)

    @classmethod
    def _read(cls, json: Json) -> "Contract":
        terms = json["contract"]
        return cls(
            json,
            terms["capability_id"],
            terms["operation"]["class"],
            terms["description"],
            json["state"],
            terms["provider"]["connector_id"],
            json["text"],
        )


@dataclass(frozen=True)
class Choice:
    """One way to say yes."""

    label: str
    answer: Json = field(repr=False)


Answer = bool | Choice
"""`True` allows a call once, and `False` denies it."""


@dataclass(frozen=True)
class WaitingCall:
    """A call that needs a person. Show them `text`, and offer the `choices`, narrowest first."""

    json: Json = field(repr=False)
    approval_id: str
    headline: str
    text: str = field(repr=False)
    choices: list[Choice] = field(repr=False)
    capability_id: str
    arguments: Json = field(repr=False)
    caller: Caller

    @classmethod
    def _read(cls, json: Json) -> "WaitingCall":
        request = json["request"]
        return cls(
            json,
            json["approval_id"],
            json["headline"],
            json["text"],
            [Choice(choice["label"], choice["answer"]) for choice in json["choices"]],
            request["dry_run"]["capability_id"],
            request["arguments"],
            Caller._read(request["caller"]),
        )

    def _written(self, answer: Answer) -> Json:
        # Anything that is merely true, such as the text "no", must not pass for a yes.
        if not isinstance(answer, bool | Choice):
            raise TypeError(f"an answer is True, False or one of the call's choices, not {type(answer).__name__}")
        if isinstance(answer, Choice):
            return answer.answer

        denial: Json = self.json["denial"]
        return self.choices[0].answer if answer else denial


@dataclass(frozen=True)
class AcceptedPlan:
    """An execution plan that is in force, with the callers who work under it."""

    mandate_id: str
    caller: Caller
    experts: dict[str, Caller]

    @classmethod
    def _read(cls, json: Json) -> "AcceptedPlan":
        experts = {name: Caller._read(expert) for name, expert in json["experts"].items()}
        return cls(json["mandate"]["mandate_id"], Caller._read(json["caller"]), experts)

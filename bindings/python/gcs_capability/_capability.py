"""Making a function a capability."""

import inspect
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pydantic

from ._values import Caller, Json, Scope


@dataclass(frozen=True)
class Capability:
    """A function with its declaration. It is called through `Tools`, and so is not callable itself."""

    function: Callable[..., Any]
    declaration: Json
    _arguments: type[pydantic.BaseModel]
    _wants_caller: list[str]

    def _keywords(self, arguments: Json, caller: Caller) -> Json:
        parsed = self._arguments.model_validate(arguments)
        fields = self._arguments.model_fields.items()
        keywords = {str(field.alias): getattr(parsed, name) for name, field in fields}
        return keywords | dict.fromkeys(self._wants_caller, caller)


def capability(
    capability_id: str,
    operation_class: Literal["read", "write", "delete", "execute"],
    *,
    description: str | None = None,
    scope: Scope = "user_private",
    destinations: Sequence[str] = (),
    side_effects: Literal["state_change", "destructive", "communication", "financial"] | None = None,
    always_asks: bool = False,
    timeout_ms: int | None = None,
) -> Callable[[Callable[..., Any]], Capability]:
    """Declares a function, blocking or async, as a capability.

    Its annotations give the schema, and its docstring the description. A parameter of the type `Caller` gets
    the caller. Nothing confines the function, so say in `destinations` which URLs it reaches, or "*" for any.
    """

    def declare(function: Callable[..., Any]) -> Capability:
        arguments, wants_caller = _arguments_of(function)
        schema = arguments.model_json_schema()
        del schema["title"]

        declaration = {
            "capability_id": capability_id,
            "class": operation_class,
            "description": description or inspect.getdoc(function) or "",
            "input_schema": schema,
            "scope": scope,
            "destinations": [destinations] if isinstance(destinations, str) else list(destinations),
            "side_effects": side_effects,
            "always_asks": always_asks,
            "timeout_ms": timeout_ms,
        }
        return Capability(function, declaration, arguments, wants_caller)

    return declare


def _arguments_of(function: Callable[..., Any]) -> tuple[type[pydantic.BaseModel], list[str]]:
    annotations = typing.get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    wants_caller = []

    for name, parameter in inspect.signature(function).parameters.items():
        annotation = annotations.get(name, Any)
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"a capability takes its arguments by name, which {parameter} does not")
        if name in ("self", "cls") and name not in annotations:
            raise TypeError("declare a method once it is bound, as in capability(...)(thing.method)")
        if _names_caller(annotation):
            wants_caller.append(name)
            continue

        # By an alias, since pydantic keeps some names, such as `json` and `_id`, for itself.
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[f"field_{len(fields)}"] = (typing.Annotated[annotation, pydantic.Field(alias=name)], default)

    model = pydantic.create_model("Arguments", __config__=pydantic.ConfigDict(extra="forbid"), **fields)
    return model, wants_caller


def _names_caller(annotation: Any) -> bool:
    """Also within `Annotated` or a union. A model must never be the one to say who is calling."""
    is_caller = isinstance(annotation, type) and issubclass(annotation, Caller)
    is_wrapper = typing.get_origin(annotation) in (typing.Annotated, typing.Union, types.UnionType)
    return is_caller or (is_wrapper and any(map(_names_caller, typing.get_args(annotation))))

"""Carrying a caller's context variables to the function that its call runs, on whichever thread."""

import contextlib
import contextvars
import threading
import uuid
from collections.abc import Iterator
from typing import NamedTuple

from ._values import Caller

MAX_ID_CHARS = 128
# The id of a script's call is this much of the script's own, a slash and a number.
SCRIPT_ID_CHARS = 100


class OpenCall(NamedTuple):
    user: str
    session: str | None
    tool_call_id: str
    context: contextvars.Context


class Contexts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[object, OpenCall] = {}

    @contextlib.contextmanager
    def kept_for(self, caller: Caller, tool_call_id: str) -> Iterator[None]:
        key = object()
        with self._lock:
            self._open[key] = OpenCall(caller.user, caller.session, tool_call_id, contextvars.copy_context())
        try:
            yield
        finally:
            with self._lock:
                del self._open[key]

    def of(self, caller: Caller, tool_call_id: str) -> contextvars.Context:
        """The context of the open call with this id, or of the script that made it. Never another call's."""
        with self._lock:
            own = [call for call in self._open.values() if (call.user, call.session) == (caller.user, caller.session)]

        script_id = tool_call_id.rpartition("/")[0]
        meant = [call for call in own if call.tool_call_id == tool_call_id]
        meant = meant or [call for call in own if call.tool_call_id[:SCRIPT_ID_CHARS] == script_id]
        return meant[0].context.copy() if meant else contextvars.Context()


def traceable_id(tool_call_id: str) -> str:
    """The id, or a new one if the library would replace it, since its function could then not be matched with it."""
    is_kept = 0 < len(tool_call_id) <= MAX_ID_CHARS and tool_call_id.isascii() and tool_call_id.isprintable()
    return tool_call_id if is_kept else uuid.uuid4().hex

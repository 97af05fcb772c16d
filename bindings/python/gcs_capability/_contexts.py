"""Carrying a caller's context variables to the function that its call runs, on whichever thread."""

import contextlib
import contextvars
import threading
from collections.abc import Iterator
from typing import NamedTuple

from ._values import Caller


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
        """A script's calls have ids of their own, and get the context of their session's oldest open call."""
        with self._lock:
            own = [call for call in self._open.values() if (call.user, call.session) == (caller.user, caller.session)]

        meant = [call for call in own if call.tool_call_id == tool_call_id] or own
        return meant[0].context.copy() if meant else contextvars.Context()

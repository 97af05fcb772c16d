"""Carrying a caller's context variables to the function that its call runs, on whichever thread."""

import contextlib
import contextvars
import threading
import uuid
from collections.abc import Iterator

from ._values import Caller

# The library replaces an id that is longer, or is not plain ASCII.
MAX_ID_CHARS = 128
# The id of a script's call is this much of the script's own, a slash and a number.
SCRIPT_ID_CHARS = 100

Key = tuple[str, str | None, str]


class Contexts:
    """The contexts of the open calls. A function is matched with its call by the `tool_call_id`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[Key, contextvars.Context] = {}

    @contextlib.contextmanager
    def kept_for(self, caller: Caller, tool_call_id: str) -> Iterator[str]:
        """Gives the id under which to make the call. A model chooses ids, and may give several calls the same."""
        is_plain = 0 < len(tool_call_id) <= MAX_ID_CHARS and tool_call_id.isascii() and tool_call_id.isprintable()

        with self._lock:
            if not is_plain:
                tool_call_id = uuid.uuid4().hex
            elif _key(caller, tool_call_id) in self._open:
                tool_call_id = f"{uuid.uuid4().hex}-{tool_call_id}"[:MAX_ID_CHARS]
            key = _key(caller, tool_call_id)
            self._open[key] = contextvars.copy_context()
        try:
            yield tool_call_id
        finally:
            with self._lock:
                del self._open[key]

    def of(self, caller: Caller, tool_call_id: str) -> contextvars.Context:
        """The context of the open call with this id, or of the script that made it."""
        with self._lock:
            context = self._open.get(_key(caller, tool_call_id))
        return contextvars.Context() if context is None else context.copy()


def _key(caller: Caller, tool_call_id: str) -> Key:
    """The same for a script and for each of its calls."""
    return caller.user, caller.session, tool_call_id.partition("/")[0][:SCRIPT_ID_CHARS]

"""Requests of one of the two handles, blocking or async."""

import asyncio
import ctypes
import itertools
import json
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from pydantic_core import to_jsonable_python

from ._errors import GcsError
from ._library import OK, VERSION, Callback, library

# By the context of their callback, which is known before their ticket is.
_pending: dict[int, Future[bytes]] = {}
_contexts = itertools.count(1)


def encoded(value: object) -> bytes:
    """Fails on what JSON cannot hold, such as NaN, rather than send something else."""
    plain = to_jsonable_python(value, inf_nan_mode="constants")
    return json.dumps(plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()


def result_of(reply: bytes) -> Any:
    envelope = json.loads(reply)
    if "error" in envelope:
        raise GcsError(envelope["error"]["kind"], envelope["error"]["message"])
    return envelope["result"]


def refusal(status: int) -> GcsError:
    if status == 2:
        return GcsError("invalid_input", "the request is too large")
    return GcsError("not_found", "the gateway is closed, or was opened before this process was forked")


def _finish(context: int, _ticket: int, _status: int, data: int, length: int) -> None:
    _pending.pop(context).set_result(ctypes.string_at(data, length))


_FINISH = Callback(_finish)


class Handle:
    """What both handles have: any method of the C interface, by its name."""

    def __init__(self, address: int, function: Callable[..., int]) -> None:
        self._address = address
        self._function = function

    def request(self, method: str, **params: object) -> Any:
        """Makes a request, and waits for its result. An interrupt cancels it."""
        future, ticket = self._begin(method, params)
        try:
            return result_of(future.result())
        finally:
            if not future.done():
                library.gcs_cap_cancel(ticket)

    async def arequest(self, method: str, **params: object) -> Any:
        """Like `request`. Cancelling the task cancels it."""
        future, ticket = self._begin(method, params)
        try:
            return result_of(await asyncio.wrap_future(future))
        finally:
            if not future.done():
                library.gcs_cap_cancel(ticket)

    def _begin(self, method: str, params: Mapping[str, object]) -> tuple[Future[bytes], int]:
        given = {name: value for name, value in params.items() if value is not None}
        request = encoded({"version": VERSION, "method": method, "params": given})

        future: Future[bytes] = Future()
        # Only the library ends it, so that a cancelled call's outcome has somewhere to go.
        future.set_running_or_notify_cancel()
        context, ticket = next(_contexts), ctypes.c_uint64()
        _pending[context] = future

        status = self._function(self._address, request, len(request), _FINISH, context, ticket)
        if status != OK:
            del _pending[context]
            raise refusal(status)
        return future, ticket.value

"""The handle that makes calls."""

import contextlib
import ctypes
import json
from collections.abc import Callable, Iterator, Mapping, Sequence

from ._errors import GcsError
from ._handle import Handle, refusal
from ._library import OK, Callback, library
from ._questions import Questions
from ._values import AcceptedPlan, Caller, Json, Offer, Outcome, Reply, Tool


class Tools(Handle):
    """Makes governed calls, and cannot approve any. A method whose name begins with `a` is the async form."""

    def __init__(self, address: int, questions: Questions) -> None:
        super().__init__(address, library.gcs_cap_call_async)
        self._questions = questions
        self._listeners: list[object] = []

    def call(
        self,
        caller: Caller,
        name: str,
        arguments: Mapping[str, object] | None = None,
        *,
        dry_run: bool = False,
        wait_ms: int = 0,
    ) -> Outcome:
        """Calls a capability by its id or its tool's name. A call that waits runs when it is repeated."""
        with self._questions.blocking(), self._call(caller, name, arguments) as params:
            return Outcome._read(self.request("call", **params, dry_run=dry_run, wait_ms=wait_ms))

    async def acall(
        self,
        caller: Caller,
        name: str,
        arguments: Mapping[str, object] | None = None,
        *,
        dry_run: bool = False,
        wait_ms: int = 0,
    ) -> Outcome:
        with self._questions.awaited_by(caller), self._call(caller, name, arguments) as params:
            return Outcome._read(await self.arequest("call", **params, dry_run=dry_run, wait_ms=wait_ms))

    def offer(self, caller: Caller) -> Offer:
        """What to give the caller's model: a list within a budget, with the tools for long results and scripts."""
        return Offer._read(self.request("offer", caller=caller))

    async def aoffer(self, caller: Caller) -> Offer:
        return Offer._read(await self.arequest("offer", caller=caller))

    def call_for_model(self, caller: Caller, name: str, arguments: object, tool_call_id: str = "") -> Reply:
        """Makes a call of any tool that was offered, with the arguments as the model wrote them."""
        with self._questions.blocking(), self._call(caller, name, arguments, tool_call_id) as params:
            try:
                return Reply._read(self.request("call_for_model", **params))
            except (GcsError, ValueError) as error:
                return _reply_to_mistake(error)

    async def acall_for_model(self, caller: Caller, name: str, arguments: object, tool_call_id: str = "") -> Reply:
        with self._questions.awaited_by(caller), self._call(caller, name, arguments, tool_call_id) as params:
            try:
                return Reply._read(await self.arequest("call_for_model", **params))
            except (GcsError, ValueError) as error:
                return _reply_to_mistake(error)

    def search(self, caller: Caller, query: str, limit: int = 10) -> list[Tool]:
        """Those of the caller's tools that match, best first."""
        return [Tool._read(tool) for tool in self.request("search", caller=caller, query=query, limit=limit)]

    def text_to_sign(self, plan: Mapping[str, object]) -> bytes:
        """The bytes that a planner signs for an execution plan."""
        text: str = self.request("text_to_sign", plan=plan)
        return text.encode()

    def accept_plan(self, caller: Caller, plan: Mapping[str, object]) -> AcceptedPlan:
        """Puts a signed execution plan in force for the caller's session."""
        return AcceptedPlan._read(self.request("accept_plan", caller=caller, plan=plan))

    def verify(self, outcome: Outcome, public_key: str | None = None) -> None:
        """Raises unless this node, or `public_key`, attested exactly this outcome."""
        self.request("verify", outcome=outcome.json, public_key=public_key)

    def memorize(self, outcomes: Sequence[Outcome], derived: object = None) -> list[str]:
        """Gives results, and something that was made from them, to the gateway's `memory`. Returns their ids."""
        ids: list[str] = self.request("memorize", outcomes=[outcome.json for outcome in outcomes], derived=derived)
        return ids

    def subscribe(self, listener: Callable[[Json], None]) -> Callable[[], None]:
        """Has `listener` called with each event, on another thread, until the returned function is called."""

        def receive(_context: int, _ticket: int, status: int, data: int, length: int) -> None:
            if status == OK:
                listener(json.loads(ctypes.string_at(data, length))["event"])

        callback, ticket = Callback(receive), ctypes.c_uint64()
        self._listeners.append(callback)
        if (status := library.gcs_cap_subscribe(self._address, callback, None, ticket)) != OK:
            raise refusal(status)

        def stop() -> None:
            library.gcs_cap_cancel(ticket)

        return stop

    @contextlib.contextmanager
    def _call(self, caller: Caller, name: str, arguments: object, tool_call_id: str = "") -> Iterator[Json]:
        """The parameters of a call. While it is open, its function can find the caller's context."""
        given = {} if arguments is None else arguments

        with self._questions.contexts.kept_for(caller, tool_call_id) as own_id:
            yield {"caller": caller, "proposal": {"tool_call_id": own_id, "tool_name": name, "arguments": given}}


def _reply_to_mistake(error: Exception) -> Reply:
    """Arguments that JSON cannot carry are the model's to mend, and must not end its run."""
    if isinstance(error, GcsError) and error.kind != "invalid_input":
        raise error
    return Reply(f"Error: nothing was sent: {error}.", True, (), None)

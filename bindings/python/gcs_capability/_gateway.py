"""Opening the library, and closing it."""

import atexit
import ctypes
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Self

from ._admin import Admin
from ._capability import Capability
from ._contexts import Contexts
from ._handle import encoded, result_of
from ._library import VERSION, Bytes, Callback, Host, library
from ._questions import Job, Questions, logger
from ._tools import Tools
from ._values import Answer, Caller, Json, WaitingCall

Approver = Callable[[WaitingCall], Answer | None | Awaitable[Answer | None]]


class Gateway:
    """An open intermediary, with its two handles. Without a `home`, all that it knows ends with it.

    `approver` is asked about each call that needs a person; None from it leaves the call waiting. `secrets`
    gives the secret of a name, and `memory` takes assets. Each may be blocking or async.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        approver: Approver | None = None,
        secrets: Callable[[str], str | Awaitable[str]] | None = None,
        memory: Callable[[Json], object] | None = None,
        user: str | None = None,
        node_name: str | None = None,
        policy: str | None = None,
        limits: Mapping[str, int] | None = None,
        undo_folder: str | os.PathLike[str] | None = None,
    ) -> None:
        functions: dict[str, dict[str, Capability]] = {}
        self._questions = questions = Questions()
        self._is_over = is_over = threading.Event()

        self._host = Host(size=ctypes.sizeof(Host), withdraw=questions.withdraw)
        self._host.closed = Callback(lambda *_: is_over.set())
        self._host.capability = questions.callback("capability", partial(_running, functions, questions.contexts))
        if approver:
            self._host.approve = questions.callback("approve", partial(_asking, approver))
        if secrets:
            self._host.secret = questions.callback("secret", partial(_giving, secrets))
        if memory:
            self._host.memory = questions.callback("memory", partial(_keeping, memory))

        named = {"home": home, "undo_folder": undo_folder}
        folders = {name: os.path.expanduser(folder) for name, folder in named.items() if folder is not None}
        given = {"user": user, "node_name": node_name, "policy": policy, "limits": limits}
        settings = encoded({"version": VERSION, **folders, **given})

        tools, admin, reply = ctypes.c_void_p(), ctypes.c_void_p(), Bytes()
        library.gcs_cap_open(settings, len(settings), self._host, tools, admin, reply)
        try:
            about = result_of(ctypes.string_at(reply.data, reply.length))
        finally:
            library.gcs_cap_bytes_free(reply)

        self.tools = Tools(tools.value or 0, questions)
        self.admin = Admin(admin.value or 0, functions)
        self.public_key: str = about["public_key"]
        self.warnings: list[str] = about["warnings"]
        for warning in self.warnings:
            logger.warning("%s", warning)
        self._admin_address = admin
        # It also keeps the callbacks alive for as long as the library may call them.
        atexit.register(self.close)

    def close(self) -> None:
        """Cancels the calls that run, and waits until they are attested and their functions have ended. It can be repeated."""
        library.gcs_cap_shutdown(self._admin_address)
        self._questions.close()

        # Inside a listener of events the shutdown is not over yet, and the callbacks must stay.
        if self._is_over.is_set():
            atexit.unregister(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _running(functions: dict[str, dict[str, Capability]], contexts: Contexts, question: Json) -> Job:
    declared = functions[question["connector_id"]][question["capability_id"]]
    caller = Caller._read(question["caller"])
    work = partial(declared.function, **declared._keywords(question["arguments"], caller))
    return Job(work, encoded, caller, context=contexts.of(caller, question["tool_call_id"]))


def _asking(approver: Approver, question: Json) -> Job:
    call = WaitingCall._read(question)

    def write(answer: Answer | None) -> bytes:
        return encoded(None if answer is None else call._written(answer))

    # At a terminal, a yes would go to whichever question read it first. A blocking approver is likely to be at
    # one, whoever calls. An async one can serve many people, who must not wait for each other.
    queue = call.caller.user if inspect.iscoroutinefunction(approver) else ""
    return Job(partial(approver, call), write, call.caller, queue)


def _giving(secrets: Callable[[str], object], question: Json) -> Job:
    if "keep" in question:
        raise NotImplementedError
    caller = Caller._read(question["caller"]) if question["caller"] else None
    return Job(partial(secrets, question["name"]), encoded, caller)


def _keeping(memory: Callable[[Json], object], asset: Json) -> Job:
    return Job(partial(memory, asset), lambda _: b"")

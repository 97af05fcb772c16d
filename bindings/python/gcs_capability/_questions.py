"""Answering the library's questions with the host's functions, without holding up the library's threads."""

import asyncio
import contextlib
import contextvars
import ctypes
import inspect
import json
import logging
import threading
import weakref
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from typing import Any, NamedTuple

from ._contexts import Contexts
from ._library import FAILED, OK, Callback, library
from ._values import Caller, Json

logger = logging.getLogger("gcs_capability")


class Job(NamedTuple):
    """What to call, how to write what it returns, and whose call it serves."""

    work: Callable[[], Any]
    write: Callable[[Any], bytes]
    caller: Caller | None = None
    queue: str | None = None
    """Jobs of one queue run one at a time."""
    context: contextvars.Context | None = None


class Questions:
    """Runs each job on a thread of its own. What it awaits runs on the event loop of its caller's `acall`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loops: Counter[tuple[Caller, asyncio.AbstractEventLoop]] = Counter()
        self._blocked: Counter[asyncio.AbstractEventLoop] = Counter()
        self._own_loop: asyncio.AbstractEventLoop | None = None
        self._open: dict[int, Future[Any] | None] = {}
        self._queues: weakref.WeakValueDictionary[str, threading.Semaphore] = weakref.WeakValueDictionary()
        self._functions: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
        self.contexts = Contexts()
        self.withdraw = Callback(self._withdraw)

    def callback(self, name: str, job_for: Callable[[Json], Job]) -> Any:
        def receive(_context: int, question: int, _status: int, data: int, length: int) -> None:
            self._open[question] = None
            arguments = (name, question, ctypes.string_at(data, length), job_for)
            thread = threading.Thread(target=self._answer, args=arguments, daemon=True)
            thread.start()
            if name == "capability":
                with self._lock:
                    self._functions.add(thread)

        return Callback(receive)

    @contextlib.contextmanager
    def awaited_by(self, caller: Caller) -> Iterator[None]:
        with self._counted(self._loops, (_identity(caller), asyncio.get_running_loop())):
            yield

    @contextlib.contextmanager
    def blocking(self) -> Iterator[None]:
        """A loop that waits for a call cannot run that call's function."""
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            loop = None
        with self._counted(self._blocked, loop):
            yield

    def close(self) -> None:
        # Python would end these threads at its exit, perhaps in the middle of a write.
        with self._lock:
            running = set(self._functions) - {threading.current_thread()}
        for thread in running:
            thread.join()

        if self._own_loop:
            self._own_loop.call_soon_threadsafe(self._own_loop.stop)

    @contextlib.contextmanager
    def _counted(self, counts: Counter[Any], key: object) -> Iterator[None]:
        with self._lock:
            counts[key] += 1
        try:
            yield
        finally:
            with self._lock:
                counts -= Counter([key])

    def _answer(self, name: str, question: int, message: bytes, job_for: Callable[[Json], Job]) -> None:
        try:
            job = job_for(json.loads(message)[name])
            with self._turn_in(job.queue):
                if question not in self._open:
                    return
                context = contextvars.Context() if job.context is None else job.context
                result = context.run(job.work)
                if inspect.isawaitable(result):
                    result = context.run(self._await, question, result, job.caller)
            status, reply = OK, job.write(result)
        except BaseException as error:
            if question in self._open:
                logger.log(logging.INFO if name == "capability" else logging.ERROR, "%s failed", name, exc_info=True)
            # Only a capability's own words are meant for others. The rest could hold a secret.
            why = f"{type(error).__name__}: {error}" if name == "capability" else type(error).__name__
            status, reply = FAILED, why.encode(errors="replace")

        self._open.pop(question, None)
        library.gcs_cap_reply(question, status, reply, len(reply))

    def _turn_in(self, queue: str | None) -> contextlib.AbstractContextManager[object]:
        if queue is None:
            return contextlib.nullcontext()
        with self._lock:
            return self._queues.setdefault(queue, threading.Semaphore())

    def _await(self, question: int, awaitable: Awaitable[Any], caller: Caller | None) -> Any:
        async def wait() -> Any:
            try:
                return await awaitable
            except SystemExit as error:
                # It would stop the loop, and every other function there.
                raise RuntimeError(f"it exited with {error.code}") from error

        future = asyncio.run_coroutine_threadsafe(wait(), self._loop_for(caller))
        with self._lock:
            if question in self._open:
                self._open[question] = future
            else:
                future.cancel()
        return future.result()

    def _loop_for(self, caller: Caller | None) -> asyncio.AbstractEventLoop:
        with self._lock:
            for waiting, loop in self._loops:
                if caller and waiting == _identity(caller) and loop not in self._blocked:
                    return loop

            if self._own_loop in self._blocked or not self._own_loop:
                self._own_loop = asyncio.new_event_loop()
                threading.Thread(target=self._own_loop.run_forever, daemon=True).start()
            return self._own_loop

    def _withdraw(self, _context: int, question: int, _status: int, _data: int, _length: int) -> None:
        with self._lock:
            future = self._open.pop(question, None)
        if future:
            future.cancel()


def _identity(caller: Caller) -> Caller:
    return Caller(caller.user, caller.session)

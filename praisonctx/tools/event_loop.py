"""Where asynchronous tools and hooks run. An agent has one loop, since clients and pools belong to theirs.

asyncio is slow to import, so each function here imports it when it is first needed.
"""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from praisonctx.cancel import CancelToken
from praisonctx.errors import Interrupted

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

Result = TypeVar("Result")


class EventLoop:
    """Lets our threads wait for coroutines, and those coroutines wait for our threads.

    An async hook calls `call_next`, a plain function, which may have to wait for an async tool on the same loop. So
    blocking work has three kinds of caller:

    1. An ordinary thread, which just does the work.
    2. A task of `wait`. The work moves to a thread, and greenback suspends the task until it is done.
    3. A task that the hook started itself, which greenback cannot suspend. It gets a future to await.
    """

    def __init__(self) -> None:
        self._borrowed: AbstractEventLoop | None = None
        self._own: AbstractEventLoop | None = None
        self._lock = threading.Lock()

    @contextmanager
    def borrowing(self, loop: AbstractEventLoop | None) -> Iterator[None]:
        """Use the caller's `loop`, if there is one, in place of our own."""
        self._borrowed = loop
        try:
            yield
        finally:
            self._borrowed = None

    def wait(self, work: Awaitable[Result], cancel: CancelToken) -> Result:
        """Run `work` on the loop, and block this thread until it is done."""
        import asyncio
        from concurrent.futures import CancelledError

        import greenback

        async def awaited() -> Result:
            await greenback.ensure_portal()  # so that plain functions below `work` can use `call`
            return await work

        future = asyncio.run_coroutine_threadsafe(awaited(), self._borrowed or self._started())
        try:
            with cancel.on_cancel(future.cancel):
                return future.result()
        except CancelledError:
            raise Interrupted("Interrupted.") from None
        finally:
            future.cancel()

    def call(self, work: Callable[[], Result]) -> Result:
        """Return `work()`, for a caller of the first two kinds."""
        if not self._is_in_waited_task():
            return work()
        import greenback

        return greenback.await_(_on_new_thread(work))

    def call_or_schedule(self, work: Callable[[], Result]) -> Result | Awaitable[Result]:
        """Return `work()` or, for a caller of the third kind, a future of it."""
        if self._is_current() and not self._is_in_waited_task():
            return _on_new_thread(work)
        return self.call(work)

    def close(self) -> None:
        if loop := self._own:
            self._own = None
            loop.call_soon_threadsafe(loop.stop)

    def _is_current(self) -> bool:
        """Return whether this thread is the one that runs the loop."""
        if not (self._borrowed or self._own):
            return False
        import asyncio

        try:
            return asyncio.get_running_loop() in (self._borrowed, self._own)
        except RuntimeError:
            return False

    def _is_in_waited_task(self) -> bool:
        if not self._is_current():
            return False
        import greenback

        return greenback.has_portal()

    def _started(self) -> AbstractEventLoop:
        import asyncio

        with self._lock:
            if not self._own:
                self._own = asyncio.new_event_loop()
                threading.Thread(target=_run_until_stopped, args=(self._own,), daemon=True).start()
            return self._own


def _run_until_stopped(loop: AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


def _on_new_thread(work: Callable[[], Result]) -> Awaitable[Result]:
    """Start `work` on a thread of its own. In asyncio's small pool, nested hooks could all wait for a free one."""
    import asyncio
    from concurrent.futures import Future

    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)

"""Where asynchronous tools and hooks run. They share one loop, since clients and pools belong to theirs.

asyncio is slow to import, so each function here imports it when it is first needed.
"""

import threading
from collections.abc import Awaitable, Callable
from contextvars import copy_context
lazy import asyncio
lazy from asyncio import AbstractEventLoop
lazy from concurrent.futures import CancelledError, Future

lazy import greenback

from praisonctx.cancel import CancelToken
from praisonctx.errors import Interrupted


class _Exited(Exception):
    """Carries a `SystemExit` out of a task, where it would end the loop itself."""


class EventLoop:
    """Lets our threads wait for coroutines, and those coroutines wait for our threads.

    It uses a loop that the program has lent, or else one of its own that starts on first use.
    """

    def __init__(self, lent: AbstractEventLoop | None = None) -> None:
        self._lent = lent
        self._own: AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def wait[Result](self, work: Awaitable[Result], cancel: CancelToken) -> Result:
        """Run `work` on the loop, and block this thread until it is done."""

        async def awaited() -> Result:
            await greenback.ensure_portal()  # so that plain functions below `work` can use `suspend_for`
            try:
                return await work
            except SystemExit as error:
                raise _Exited(error.code) from error

        future = asyncio.run_coroutine_threadsafe(awaited(), self._lent or self._started())
        try:
            with cancel.on_cancel(future.cancel):
                return future.result()
        except CancelledError:
            raise Interrupted("Interrupted.") from None
        except _Exited as error:
            raise SystemExit(*error.args) from error
        finally:
            future.cancel()

    def is_current(self) -> bool:
        """Return whether this thread is the one that runs the loop, and so must not block."""
        loop = self._lent or self._own
        if loop is None:
            return False
        try:
            return asyncio.get_running_loop() is loop
        except RuntimeError:
            return False

    def can_suspend(self) -> bool:
        """Return whether the caller is a task of `wait`. One that a hook or a tool started itself is not."""
        if not self.is_current():
            return False
        return greenback.has_portal()

    def suspend_for[Result](self, work: Callable[[CancelToken], Result]) -> Result:
        """Run `work` on a thread, and let the loop go on meanwhile, though the caller is a plain function."""
        return greenback.await_(self.schedule(work))

    def schedule[Result](self, work: Callable[[CancelToken], Result]) -> Awaitable[Result]:
        """Start `work` on a thread, and return a future of it. Cancelling the future cancels the work's token."""
        cancel = CancelToken()
        outcome: Future[Result] = Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                outcome.set_result(work(cancel))
            except BaseException as error:
                outcome.set_exception(error)

        def pass_on_cancelling(future: asyncio.Future[Result]) -> None:
            if future.cancelled():
                cancel.cancel()

        # In asyncio's small pool of threads, nested hooks could all wait for a free one.
        threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
        future = asyncio.wrap_future(outcome)
        future.add_done_callback(pass_on_cancelling)
        return future

    def close(self) -> None:
        if loop := self._own:
            self._own = None
            loop.call_soon_threadsafe(loop.stop)

    def _started(self) -> AbstractEventLoop:
        with self._lock:
            if not self._own:
                self._own = asyncio.new_event_loop()
                threading.Thread(target=_run_until_stopped, args=(self._own,), daemon=True).start()
            return self._own


def _run_until_stopped(loop: AbstractEventLoop) -> None:
    loop.run_forever()
    if unfinished := asyncio.all_tasks(loop):  # their threads would wait for ever
        for task in unfinished:
            task.cancel()
        loop.run_until_complete(asyncio.wait(unfinished))
    loop.close()

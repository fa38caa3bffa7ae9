"""Where a run's asynchronous work happens. There is one loop, since clients and pools belong to theirs."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable
from concurrent.futures import CancelledError
from typing import TypeVar

from praisonctx.cancel import CancelToken
from praisonctx.errors import Interrupted

Result = TypeVar("Result")


class EventLoop:
    def __init__(self) -> None:
        self.callers: asyncio.AbstractEventLoop | None = None  # set while `achat` is awaited there
        self._own: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def wait(self, work: Awaitable[Result], cancel: CancelToken) -> Result:
        async def awaited() -> Result:
            return await work

        future = asyncio.run_coroutine_threadsafe(awaited(), self.callers or self._started())
        try:
            with cancel.on_cancel(future.cancel):
                return future.result()
        except CancelledError:
            raise Interrupted("Interrupted.") from None
        finally:
            future.cancel()

    def close(self) -> None:
        if loop := self._own:
            self._own = None
            loop.call_soon_threadsafe(loop.stop)

    def _started(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if not self._own:
                self._own = asyncio.new_event_loop()
                threading.Thread(target=_run, args=(self._own,), daemon=True).start()
            return self._own


def _run(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()

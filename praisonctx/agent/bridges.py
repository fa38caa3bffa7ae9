"""Blocking work as a stream of events, or as something to await. There is no second copy of the agent for either."""

import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from praisonctx.cancel import CancelToken
from praisonctx.events import Emit, Event, RunFinished

Result = TypeVar("Result")
_TIME_TO_STOP = 1  # second; a tool that ignores its cancel token must not hold up the caller


def as_stream(work: Callable[[Emit, CancelToken], object]) -> Iterator[Event]:
    """Run `work` on a thread, and yield its events up to `RunFinished`. Closing the iterator cancels the work."""
    import queue

    events: queue.SimpleQueue[Event | BaseException] = queue.SimpleQueue()
    cancel = CancelToken()

    def run() -> None:
        try:
            work(events.put, cancel)
        except BaseException as error:
            events.put(error)

    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    try:
        while not isinstance(event := events.get(), RunFinished):
            if isinstance(event, BaseException):
                raise event
            yield event
    finally:
        cancel.cancel()
        worker.join()
    yield event  # only now, so that whoever gets it finds the agent free


async def as_awaitable(work: Callable[[CancelToken], Result]) -> Result:
    """Run `work` on a thread. Cancelling the task that awaits it cancels the work."""
    import asyncio

    cancel = CancelToken()
    worker = asyncio.create_task(asyncio.to_thread(work, cancel))
    try:
        await asyncio.wait([worker])
    except asyncio.CancelledError:
        cancel.cancel()
        await asyncio.wait([worker], timeout=_TIME_TO_STOP)  # so that the caller finds the agent free
        worker.cancel()  # nobody wants its result, or its error
        raise
    return worker.result()

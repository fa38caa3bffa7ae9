"""Blocking work as a stream of events, or as something to await. There is no second copy of the agent for either."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from contextvars import copy_context
from functools import partial
lazy import asyncio
lazy import queue

from praisonctx.cancel import CancelToken
from praisonctx.events import Emit, Event, RunFinished
from praisonctx.tools.event_loop import EventLoop

_TIME_TO_STOP = 1  # second; a tool that ignores its cancel token must not hold up the caller


def as_stream(work: Callable[[Emit, CancelToken], object]) -> Iterator[Event]:
    """Run `work` on a thread, and yield its events up to `RunFinished`. Closing the iterator cancels the work."""
    events: queue.SimpleQueue[Event | BaseException] = queue.SimpleQueue()
    cancel = CancelToken()

    def run() -> None:
        try:
            work(events.put, cancel)
        except BaseException as error:
            events.put(error)

    worker = threading.Thread(target=copy_context().run, args=(run,), daemon=True)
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


def running_event_loop() -> EventLoop:
    """Return the loop of the program that awaits us, on which its async tools and hooks then run."""
    return EventLoop(asyncio.get_running_loop())


def call_from_anywhere[Result](work: Callable[[EventLoop, CancelToken], Result], event_loop: EventLoop) -> Result:
    """Return the result of `work`, which may need `event_loop`, even for a caller that is running on that loop."""
    if not event_loop.is_current():
        return work(event_loop, CancelToken())
    if event_loop.can_suspend():
        return event_loop.suspend_for(partial(work, event_loop))
    with closing(EventLoop()) as spare:  # the caller's loop is blocked until we return
        return work(spare, CancelToken())


async def as_awaitable[Result](work: Callable[[CancelToken], Result]) -> Result:
    """Run `work` on a thread. Cancelling the task that awaits it cancels the work."""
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

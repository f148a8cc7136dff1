"""Runs slow, pure work in a forked child, on a frozen copy of this process's memory."""

import asyncio
import gc
import os
import pickle
import signal
import traceback
from collections.abc import Callable
from typing import NoReturn, TypeVar, cast

from trimtab.errors import TrimtabError

Result = TypeVar("Result")


async def in_child(work: Callable[[], Result]) -> Result:
    """Return `work()` without holding up the event loop. Return bytes where you can: the result is pickled.

    The child sees the models as they are now, may change them freely, and must do no I/O.
    """
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        _run(work, writing)
    os.close(writing)
    reader = asyncio.StreamReader(limit=2**22)
    try:
        with open(reading, "rb", buffering=0) as pipe:
            loop = asyncio.get_running_loop()
            transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
            try:
                output = await reader.read()
            finally:
                transport.close()
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        _, status = await asyncio.to_thread(os.waitpid, child, 0)
    if status:
        raise TrimtabError(f"a child process ended with status {os.waitstatus_to_exitcode(status)}; is memory short?")
    result, error = pickle.loads(output)
    if error:
        raise error
    return cast(Result, result)


def _run(work: Callable[[], object], pipe: int) -> NoReturn:
    status = 1
    try:
        gc.disable()  # a collection would touch, and so copy, every page
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # The parent's sockets must close when it dies, or the broker goes on sending it requests.
        os.closerange(3, pipe)
        os.closerange(pipe + 1, 2**16)
        os.nice(5)
        outcome: tuple[object, Exception | None]
        try:
            outcome = work(), None
        except TrimtabError as error:
            outcome = None, error
        except Exception as error:
            outcome = None, (fault := RuntimeError(f"internal error: {error!r}"))
            fault.add_note(traceback.format_exc())  # for the log, and not for the reply
        with open(pipe, "wb") as file:
            pickle.dump(outcome, file, pickle.HIGHEST_PROTOCOL)
        status = 0
    finally:
        os._exit(status)

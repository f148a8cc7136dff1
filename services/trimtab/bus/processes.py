"""Child processes that never outlive their parent."""

import ctypes
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

STOP_S = 30
_PR_SET_PDEATHSIG = 1


def start_process(arguments: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a child in its own session, so that Ctrl-C reaches only the parent, which stops children in order."""
    if sys.platform == "linux":  # there, a parent that is killed outright takes its children along too
        prctl = ctypes.CDLL(None).prctl
        options["preexec_fn"] = lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    return subprocess.Popen(arguments, stdin=subprocess.DEVNULL, start_new_session=True, **options)


def stop_processes(processes: Sequence["subprocess.Popen[bytes]"]) -> None:
    """Ask, wait, and then kill. A second Ctrl-C skips the waiting."""
    try:
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait(STOP_S)
    except subprocess.TimeoutExpired:
        pass
    finally:
        for process in processes:
            process.kill()
            process.wait()

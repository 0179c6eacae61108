"""The one way to run work in a child process: a generator function, whose items come back.

The two sides exchange pickles. The parent sends a Call, then any orders that the function takes
from `orders`, and perhaps a Stop. The child sends what the function yields, and last an Ended.

It is a plain subprocess because multiprocessing cannot choose a hash seed, and would import a
calling script a second time.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import TextIOWrapper
from math import inf
from queue import Empty, Full, Queue
from time import monotonic, sleep
from types import SimpleNamespace
from typing import Any, BinaryIO, Generic, NamedTuple, Self, TypeVar

from omptrace.core.errors import OUT_OF_MEMORY, InputError, ModelError
from omptrace.debugger.process.address_space import leaving_room

T = TypeVar("T")
KILL_AFTER_SECONDS = 2.0  # Code that is stuck outside Python never sees a request to stop.
EXIT_SECONDS = 20.0  # To free a finished model and write out its buffers, even in the background.
WATCH_SECONDS = 0.1
_CRASHED = "The model's process ended without warning: it crashed, ran out of memory or was killed."
_LAUNCH = (
    "import os, pickle, sys; pipe = open(os.dup(0), 'rb'); sys.path[:] = pickle.load(pipe); "
    f"from {__name__} import serve; serve(pipe)"
)


class Call(NamedTuple):
    """A function, which must be importable, and its arguments."""

    function: Callable[..., Any]
    arguments: tuple[object, ...]


class Stop(NamedTuple):
    """Asks the child to end soon, with what it has so far."""

    reason: str


class Stopping:
    """The child has heard a Stop and is sending its last results, so it need not be killed."""


class Ended(NamedTuple):
    """The last message of a job."""

    error: Exception | None = None


class Progress(NamedTuple):
    """How far some work has got, for the window or the command line to show."""

    doing: str
    share: float  # From 0 to 1.


class JobLost(Exception):
    """The process ended, or was ended, before its work was done."""


class Cancelled(Exception):
    """Nobody wants the result any more."""


class Relay(Generic[T]):
    """Takes an iterator's items on a thread, and holds a few of them until they are polled."""

    def __init__(self, items: Iterator[T]) -> None:
        self.closed = threading.Event()
        self._held: Queue[T] = Queue(maxsize=4)
        threading.Thread(target=self._take, args=(items,), daemon=True).start()

    def poll(self, seconds: float = 0) -> T | None:
        """The next item, if it comes in time."""
        with suppress(Empty):
            return self._held.get(timeout=seconds)
        return None

    def close(self) -> None:
        self.closed.set()

    def _take(self, items: Iterator[T]) -> None:
        for item in items:
            while not self.closed.is_set():
                with suppress(Full):
                    self._held.put(item, timeout=WATCH_SECONDS)
                    break
            if self.closed.is_set():
                return


class Job:
    """A generator function in a fresh process, which is stopped if it takes half of all memory."""

    def __init__(
        self,
        function: Callable[..., Iterable[Any]],
        *arguments: object,
        hash_seed: int | None = 0,
        quiet: bool = True,
    ) -> None:
        """What the model prints is dropped if `quiet`, and otherwise goes to standard error."""
        quiet = quiet or sys.__stderr__ is None
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _LAUNCH],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            env=None if hash_seed is None else os.environ | {"PYTHONHASHSEED": str(hash_seed)},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0) if quiet else 0,
        )
        from omptrace.debugger.process.processes import ProcessTree  # psutil is slow to load.

        self._tree = ProcessTree(self.process.pid)
        self._sending = threading.Lock()
        self._reason_to_stop, self._kill_at = "", inf
        self._ended: Ended | None = None
        self._arrivals = Relay(self._receive())
        threading.Thread(target=self._watch, daemon=True).start()
        self.send(sys.path)
        self.send(Call(function, arguments))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self.process.wait()

    def send(self, order: object) -> None:
        assert self.process.stdin
        message = pickle.dumps(order)
        with self._sending, suppress(OSError, ValueError):  # `_receive` reports a dead child.
            self.process.stdin.write(message)
            self.process.stdin.flush()

    def poll(self, seconds: float = 0) -> Any:
        """The function's next item, None if none comes in time, or from its end on an Ended."""
        arrival = self._ended or self._arrivals.poll(seconds)
        if isinstance(arrival, Ended):
            self._ended = arrival
        return arrival

    def results(self, give_up: Callable[[], str] = lambda: "") -> Iterator[Any]:
        """What the function yields, until it ends or `give_up` gives a reason to.

        Its InputError or ModelError is raised here. Any other early end raises JobLost.
        """
        while not (reason := give_up() or self._reason_to_stop):
            match self.poll(WATCH_SECONDS):
                case Ended(None):
                    return
                case Ended(Exception() as error):
                    raise error
                case arrival if arrival is not None:
                    yield arrival
        raise JobLost(reason)

    def set_background(self, is_background: bool) -> None:
        """In the background, it gives way to the window when they share a core."""
        self._tree.set_background(is_background)

    def stop(self, reason: str) -> None:
        """Ask the child to end, and kill it if it does not answer."""
        if not self._reason_to_stop:
            self._reason_to_stop, self._kill_at = reason, monotonic() + KILL_AFTER_SECONDS
            self.send(Stop(reason))

    def close(self) -> None:
        """Kill the process now, and any that it started."""
        self._reason_to_stop = self._reason_to_stop or "The work was cancelled."
        self._arrivals.close()
        self._tree.kill()

    def _receive(self) -> Iterator[Any]:
        assert self.process.stdout
        with self.process.stdout as pipe:
            try:
                while not isinstance(message := pickle.load(pipe), Ended):
                    if isinstance(message, Stopping):
                        self._kill_at = inf
                    else:
                        yield message
            except MemoryError:
                message = Ended(JobLost(OUT_OF_MEMORY))
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                message = Ended(JobLost(self._reason_to_stop or _CRASHED))
        self._kill_at = monotonic() + (KILL_AFTER_SECONDS if message.error else EXIT_SECONDS)
        yield message

    def _watch(self) -> None:
        while self.process.poll() is None and monotonic() < self._kill_at:
            if excess := self._tree.excess():
                self.stop(excess)
            sleep(WATCH_SECONDS)
        self._tree.kill()
        self.process.wait()
        assert self.process.stdin
        with self._sending, suppress(OSError):
            self.process.stdin.close()


def job_items(
    cancelled: Callable[[], bool], function: Callable[..., Iterator[T]], *arguments: object
) -> Iterator[T]:
    """What a generator function yields in a job of its own. A lost job is an InputError."""
    try:
        with Job(function, *arguments) as job:
            yield from job.results(lambda: "Cancelled." * cancelled())
    except JobLost as error:
        raise InputError(str(error)) from error


# The rest runs in the child.


class Orders(Queue[Any]):
    """What the parent has sent since the Call."""

    reason_to_stop = ""

    def listen(self, pipe: BinaryIO) -> None:
        with suppress(Exception):
            while True:
                if isinstance(order := pickle.load(pipe), Stop):
                    self.reason_to_stop = order.reason
                self.put(order)
        os._exit(0)  # The parent has gone.


orders = Orders()


def serve(pipe: BinaryIO) -> None:
    """Do a job. Model code gets no standard input, and its standard output is standard error."""
    signal.signal(signal.SIGINT, lambda *_: None)  # A terminal's Ctrl-C is for the parent.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # What a model prints outlives a kill.

    def send(message: object) -> None:
        pieces: list[Any] = []  # Unlike `dumps`, this does not copy large arrays.
        pickle.dump(message, SimpleNamespace(write=pieces.append), pickle.HIGHEST_PROTOCOL)
        try:
            answers.writelines(pieces)
            answers.flush()
        except OSError:
            os._exit(0)  # The parent has gone.

    try:
        function, arguments = pickle.load(pipe)
        threading.Thread(target=orders.listen, args=(pipe,), daemon=True).start()
        with leaving_room():
            for message in function(*arguments):
                send(message)
        ended = Ended()
    except (InputError, ModelError, JobLost) as error:  # A subclass may not survive pickling.
        kind = next(each for each in (InputError, ModelError, JobLost) if isinstance(error, each))
        ended = Ended(kind(str(error)))
    except MemoryError:
        ended = Ended(JobLost(OUT_OF_MEMORY))
    except Exception as error:
        ended = Ended(JobLost(f"The work stopped early. {type(error).__name__}: {error}"))
    send(ended)

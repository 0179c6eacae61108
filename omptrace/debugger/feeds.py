"""Sources of chunks that work in the background: a model's worker, or a file's reader."""

import multiprocessing
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Empty, Queue
from typing import Any

from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import InputError
from omptrace.core.journal import Chunk, Status
from omptrace.debugger import worker

KILL_AFTER_SECONDS = 2.0


class Feed(ABC):
    """No method blocks. `poll` gives a chunk, a final message for the user, or None."""

    def __init__(self) -> None:
        self._arrivals: Queue[Chunk | str] = Queue(maxsize=4)
        self.closed = threading.Event()

    def poll(self) -> Chunk | str | None:
        try:
            return self._arrivals.get_nowait()
        except Empty:
            return None

    @abstractmethod
    def want(self, steps: float, resume: bool = False) -> None:
        """Ask for this many steps in all. `resume` goes on after a zero-time loop."""

    @abstractmethod
    def stop(self) -> None:
        """End the run or the reading for good, keeping what has been recorded."""

    def close(self) -> None:
        self.closed.set()
        while self.poll() is not None:  # Frees a thread that waits for room.
            pass


class ModelFeed(Feed):
    def __init__(self, target: str, options: RunOptions) -> None:
        super().__init__()
        context = multiprocessing.get_context("spawn")
        orders_in, self._orders = context.Pipe(duplex=False)
        chunks_in, chunks_out = context.Pipe(duplex=False)
        self.process = context.Process(
            target=worker.serve, args=(target, options, orders_in, chunks_out), daemon=True
        )
        self.process.start()
        orders_in.close()
        chunks_out.close()
        self._stopped = False
        threading.Thread(target=self._receive, args=(chunks_in,), daemon=True).start()

    def _receive(self, connection: "Connection[Any, Any]") -> None:
        with connection:
            while not self.closed.is_set():
                try:
                    arrival = connection.recv()
                except (EOFError, OSError):
                    arrival = (
                        "The model was stopped."
                        if self._stopped
                        else "The model's process ended without warning: it crashed, ran out of "
                        "memory or was killed."
                    )
                self._arrivals.put(arrival)
                if isinstance(arrival, str) or arrival.status in (Status.FINISHED, Status.FAILED):
                    return

    def want(self, steps: float, resume: bool = False) -> None:
        self._send((steps, resume))

    def stop(self) -> None:
        self._stopped = True
        self._send(worker.INTERRUPT)
        # Code that is stuck outside Python never sees the interrupt.
        timer = threading.Timer(KILL_AFTER_SECONDS, self.process.kill)
        timer.daemon = True
        timer.start()

    def close(self) -> None:
        super().close()
        self.process.kill()
        self.process.join()
        self._orders.close()

    def _send(self, order: object) -> None:
        with suppress(OSError):  # A dead worker is reported by _receive.
            self._orders.send(order)


class ChunkFeed(Feed):
    """Reads an iterator of chunks to its end, on a thread."""

    def __init__(self, chunks: Iterator[Chunk]) -> None:
        super().__init__()
        self._cancelled = threading.Event()
        threading.Thread(target=self._read, args=(chunks,), daemon=True).start()

    def _read(self, chunks: Iterator[Chunk]) -> None:
        try:
            for chunk in chunks:
                if self.closed.is_set():
                    return
                self._arrivals.put(chunk)
                if self._cancelled.is_set() and chunk.status is Status.RUNNING:
                    self._arrivals.put("Reading was cancelled before the end of the file.")
                    return
        except InputError as error:
            self._arrivals.put(str(error))

    def want(self, steps: float, resume: bool = False) -> None:
        """A file is read whole, whatever the cursor needs."""

    def stop(self) -> None:
        self._cancelled.set()

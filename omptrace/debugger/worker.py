"""The process in which a model runs, so that it cannot take the window with it."""

import _thread
import os
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from omptrace.core.engine.kernel import Kernel
from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import InputError
from omptrace.core.journal import Status
from omptrace.debugger.loading import start_run

INTERRUPT = "interrupt"
BATCH_SECONDS = 0.04
MOST_ROWS_IN_A_STEP = 20_000_000


class _Orders:
    """Listens, on a thread of its own, for how many steps are wanted in all."""

    def __init__(self, connection: "Connection[Any, Any]") -> None:
        self.wanted: float = 0
        self.resume = False
        self.arrived = threading.Event()
        self.interrupted = False
        self.run: Kernel | None = None
        threading.Thread(target=self._listen, args=(connection,), daemon=True).start()

    def _listen(self, connection: "Connection[Any, Any]") -> None:
        with suppress(EOFError, OSError):
            while True:
                if not connection.poll(0.2):
                    # A loop that changes attributes without returning would fill the memory.
                    if self.run and len(self.run.rows) > MOST_ROWS_IN_A_STEP:
                        self._interrupt()
                elif (order := connection.recv()) == INTERRUPT:
                    self._interrupt()
                else:
                    self.wanted, resume = order
                    self.resume |= resume
                    self.arrived.set()
        os._exit(0)  # The window has gone.

    def _interrupt(self) -> None:
        if not self.interrupted:
            self.interrupted = True
            _thread.interrupt_main()


def serve(
    target: str,
    options: RunOptions,
    orders_in: "Connection[Any, Any]",
    chunks_out: "Connection[Any, Any]",
) -> None:
    """Send chunks as steps are asked for, or one message if the model cannot be loaded."""
    orders = _Orders(orders_in)
    in_model = True

    def interrupt(*_: object) -> None:
        if orders.interrupted and in_model:  # Never in mid-send, nor for a terminal's Ctrl-C.
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        run = orders.run = start_run(target, options)
    except (InputError, KeyboardInterrupt) as error:
        chunks_out.send(str(error) or "Loading the model was stopped.")
        return
    steps, batch = 0, 1
    while True:
        began = time.perf_counter()
        with suppress(KeyboardInterrupt):
            in_model = True
            run.advance(steps)
        in_model = orders.interrupted = False
        # Batches grow slowly, so that little is lost if the model must be killed.
        pace = steps / max(time.perf_counter() - began, 1e-6)
        batch = max(1, min(4 * batch, int(pace * BATCH_SECONDS)))
        with suppress(OSError):
            chunks_out.send(run.drain())
        if run.status in (Status.FINISHED, Status.FAILED):
            return
        orders.resume = False
        while run.steps >= orders.wanted or (run.status is Status.LOOP and not orders.resume):
            orders.arrived.wait()
            orders.arrived.clear()
        steps = int(min(batch, orders.wanted - run.steps))

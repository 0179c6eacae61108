"""What the debugger needs from a model that is not made of entities."""

from abc import ABC, abstractmethod

from omptrace.core.engine.kernel import Kernel
from omptrace.core.engine.options import RunOptions


class Runnable(ABC):
    """A model that brings its own kernel. The loader fills in `name` and `source` if empty."""

    name: str = ""
    source: str = ""

    @abstractmethod
    def start(self, options: RunOptions) -> Kernel:
        """A fresh run, of which nothing has happened yet."""

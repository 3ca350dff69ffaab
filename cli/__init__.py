"""The command line: it parses, calls the facade and prints."""

import atexit
import gc
from typing import NoReturn

__all__ = ["main"]


def main() -> NoReturn:
    # Imports make many objects and no garbage. Searching them, then and at exit, would slow each query.
    gc.disable()
    from .app import main as run

    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    run()

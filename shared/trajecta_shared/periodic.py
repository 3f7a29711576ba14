"""Doing something again and again, in the background."""

import logging
import threading
import time
from collections.abc import Callable

logger = logging.getLogger(__name__)


def repeat(action: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    """Run `action` on a thread, now and then every so often, whatever goes wrong with it."""

    def loop() -> None:
        quiet_until = 0.0
        while not stop.is_set():
            try:
                action()
            except Exception:
                if time.monotonic() > quiet_until:
                    logger.exception("A background task failed and will be tried again")
                    quiet_until = time.monotonic() + 60
            stop.wait(seconds)

    threading.Thread(target=loop, daemon=True).start()

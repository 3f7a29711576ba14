"""The worker of `trajecta serve`. It stops when its input is closed, so it never outlives that."""

import os
import signal
import threading

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us through the service
    # On Windows, a read that waits on standard input itself holds up the loading of libraries.
    service = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    from trajecta_worker.app import run_worker

    def stop_with_input() -> None:
        os.read(service, 1)
        stop.set()

    stop = threading.Event()
    threading.Thread(target=stop_with_input, daemon=True).start()
    run_worker(stop)

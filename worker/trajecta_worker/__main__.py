"""The worker of `trajecta serve`. It stops when its input is closed, so it never outlives that."""

import os
import signal
import threading

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us through the service
    from trajecta_worker.app import run_worker

    def stop_with_input() -> None:
        os.read(0, 1)
        stop.set()

    stop = threading.Event()
    threading.Thread(target=stop_with_input, daemon=True).start()
    run_worker(stop)

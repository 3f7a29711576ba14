"""The worker of `trajecta serve`, which passes its process id."""

import sys

if __name__ == "__main__":
    from trajecta_worker.app import run_worker

    run_worker(parent=int(sys.argv[1]))

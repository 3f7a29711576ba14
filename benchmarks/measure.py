"""Timing and printing, shared by the benchmarks."""

import contextlib
import platform
import re
import threading
import time
from pathlib import Path

import psutil


def timed(function, repeats=1):
    """The shortest time of `repeats` calls, and the last answer."""
    times = []
    for _ in range(repeats):
        answer = None  # so that two large answers never exist at once
        started = time.perf_counter()
        answer = function()
        times.append(time.perf_counter() - started)
    return min(times), answer


def memory_of(processes):
    """The bytes in memory that no file backs. Pages that processes share count once."""
    rollups = (Path(f"/proc/{each.pid}/smaps_rollup").read_text() for each in processes)
    return sum(
        1024 * int(size) for text in rollups for size in re.findall(r"Pss_Anon: +(\d+)", text)
    )


@contextlib.contextmanager
def peak_memory(processes, pause=0.1):
    """Yields a list whose only item becomes the largest `memory_of` that was seen.

    `processes` is called each time, since slots come and go.
    """
    peak, stop = [0], threading.Event()

    def watch():
        while not stop.wait(pause):
            with contextlib.suppress(OSError):
                peak[0] = max(peak[0], memory_of(processes()))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield peak
    finally:
        stop.set()
        thread.join()


def print_machine():
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    vectors = next((flag for flag in ("avx512f", "avx2", "asimd") if flag in info), "unknown")
    print(f"{name[1] if name else platform.machine()}, {psutil.cpu_count()} cores, {vectors}\n")


def print_row(*cells, header=False):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def ratio(theirs, ours):
    return f"peer {theirs:.3g} s, Trajecta {ours:.3g} s, {theirs / ours:.1f}x"

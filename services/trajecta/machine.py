"""The cores and memory that this process may use, also within a container or a systemd unit."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available_cores() -> int:
    return min([os.process_cpu_count() or 1, *_cpu_quotas()])


def available_memory() -> int:
    """The bytes that jobs may plan with: most of the machine's, or of its container's."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([int(psutil.virtual_memory().total), *(limit for (limit,) in limits)]) * 3 // 4


@functools.cache
def _cpu_quotas() -> list[int]:
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return [math.ceil(quota / period) for quota, period in quotas]


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files of our cgroup, and of each above it, that sets a limit.

    Version 1 of cgroups has a tree for each controller, and version 2 one without a name.
    """
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for level in [group, *group.parents] if controller in controllers.split(",") else []:
            with contextlib.suppress(OSError):
                folder = CGROUPS / controller / level
                words = [word for name in files for word in (folder / name).read_text().split()]
                if words and all(map(str.isdigit, words)):  # no limit is "max" or -1
                    yield list(map(int, words))

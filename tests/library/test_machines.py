"""Other people's machines: quotas, and a cache of kernels that is stale or cannot be written."""

import os
import shutil
import subprocess
import sys

import numba
import pytest

from trajecta import kernel_cache, machine
from trajecta.distances import make_distance

VERSION_1 = {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}
VERSION_1 |= {"memory/a/memory.limit_in_bytes": "4000"}
VERSION_2 = {"a/cpu.max": "100000 100000", "a/b/cpu.max": "max 100000", "a/b/memory.max": "4000"}


@pytest.mark.parametrize(
    ("membership", "files"),
    [("4:memory:/a\n3:cpu,cpuacct:/docker/1f\n0::/", VERSION_1), ("0::/a/b", VERSION_2)],
)
def test_quotas_of_a_container_or_a_unit_count(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(machine, "_cpu_quotas", machine._cpu_quotas.__wrapped__)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    assert (machine.available_cores(), machine.available_memory()) == (1, 3000)


@pytest.fixture
def package(tmp_path):
    """One of our name, with a kernel that takes a constant from two files away."""
    (folder := tmp_path / "trajecta").mkdir()
    for name in ("compiled.py", "kernel_cache.py"):
        shutil.copy(kernel_cache.PACKAGE / name, folder)
    (folder / "__init__.py").touch()
    (folder / "constants.py").write_text("ANSWER = 1")
    head = "from trajecta.compiled import inlined, kernel\nfrom trajecta"
    (folder / "helpers.py").write_text(
        f"{head} import constants\n@inlined\ndef helper(): return constants.ANSWER"
    )
    (folder / "kernels.py").write_text(
        f"{head}.helpers import helper\n@kernel\ndef answer(): return helper()"
    )
    return folder


def answer_and_hits(package, **variables):
    code = "from trajecta.kernels import answer as a; print(a(), sum(a.stats.cache_hits.values()))"
    env = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    return subprocess.check_output(
        [sys.executable, "-Bc", code], cwd=package.parent, env=env
    ).split()


@pytest.mark.slow
def test_a_kernel_is_compiled_again_when_what_it_uses_has_changed(package):
    assert [answer_and_hits(package) for _ in "12"] == [[b"1", b"0"], [b"1", b"1"]]
    (package / "constants.py").write_text("ANSWER = 2")
    assert answer_and_hits(package) == [b"2", b"0"]


def test_so_is_one_whose_rule_has_changed():
    assert kernel_cache.fingerprint(kernel_cache.PACKAGE / "distances/dtw.py") in str(
        numba.typeof(make_distance("dtw", {}).for_kernels(1))
    )


@pytest.mark.slow
def test_kernels_run_where_nothing_can_be_written(package):
    (blocked := package / "__pycache__").touch()  # which stops root too
    assert answer_and_hits(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == [b"1", b"0"]

"""`trajecta serve` when its processes are killed or stopped."""

import signal
import stat
import subprocess

import pytest

import trajecta
from tests.examples import walks
from tests.harness import TRAJECTA, Embedded, environment, is_running, wait_until

pytestmark = pytest.mark.slow

SLOW = {
    "series": walks(110, 1200),
    "methods": [{"k": 3, "radius": None}],
    "evidence": False,
}  # a few seconds


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Embedded(tmp_path_factory.mktemp("crashes"), threads=1, lease_seconds=2) as service:
        yield service


@pytest.fixture(scope="module")
def expected():
    return trajecta.run(SLOW).labels().cluster.tolist()


def interrupt(service, expected, fault):
    job = service.api.submit(SLOW)
    service.api.wait_for_progress(job, 0.06)
    queued = service.api.submit({"series": walks(9, 5)})
    fault(service.slot_of(job))
    wait_until(lambda: service.api.answers("/healthz"))
    assert [service.api.wait(each, 2)["status"] for each in (job, queued)] == ["succeeded"] * 2
    assert service.api.labels(job).cluster.tolist() == expected


def test_a_killed_slot_loses_no_job(own, expected):
    interrupt(own, expected, lambda slot: slot.kill())


@pytest.mark.parametrize("above", [0, 1, 2], ids=["slot", "its parent", "worker"])
def test_a_frozen_process_is_replaced(own, expected, above):
    def freeze(slot):
        (frozen := [slot, *slot.parents()][above]).suspend()
        wait_until(lambda: not is_running(frozen), 15)

    interrupt(own, expected, freeze)


def test_a_killed_service_takes_its_worker_along_and_loses_no_job(own, expected):
    def kill_and_restart(_):
        family = own.family()
        own.server.popen.kill()
        own.server.popen.wait()
        wait_until(lambda: not any(map(is_running, family)), 10)
        own.server.start()

    interrupt(own, expected, kill_and_restart)


def test_ctrl_c_stops_everything_cleanly_and_loses_no_job(own, expected):
    def stop_and_restart(_):
        family, before = own.family(), own.logs()
        own.server.signal(signal.SIGINT)
        assert own.server.popen.wait(15) == 0
        wait_until(lambda: not any(map(is_running, family)), 5)
        assert "Traceback" not in own.logs().removeprefix(before)
        own.server.start()

    interrupt(own, expected, stop_and_restart)


def test_the_data_folder_is_private(own):
    for path in [own.folder, *own.folder.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_a_second_service_on_one_folder_is_refused(own):
    command = [*TRAJECTA, "serve", "--port=0"]
    done = subprocess.run(command, env=environment(**own.settings), capture_output=True, text=True)
    assert (done.returncode, "Another service" in done.stderr) == (1, True)


def test_an_address_beyond_loopback_is_refused(tmp_path):
    command = [*TRAJECTA, "serve", "--host=0.0.0.0", "--port=0"]
    done = subprocess.run(
        command, env=environment(data_dir=tmp_path), capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, "loopback" in done.stderr) == (1, True)

"""Average linkage of 10,000 simulated patients: python -m benchmarks.linkage"""

import tempfile
from pathlib import Path

import trajecta
from benchmarks.interfaces import agreement, by_command, by_peer, over_http
from benchmarks.measure import memory_of, print_machine, timed
from tests import cohorts
from tests.harness import Embedded

METHOD = {"algorithm": "hierarchical", "linkage": "average", "k": [*range(2, 9)]}
SPEC = cohorts.SPEC | {"methods": [METHOD], "evidence": False}


def main(folder):
    print_machine()
    cohorts.write(path := folder / "visits.csv", 10_000, 12)
    peer = by_peer(folder, path, SPEC, range(0, 72, 6), 3)
    with Embedded(folder) as service:
        idle = memory_of(service.family())
        http = over_http(service, path, SPEC, 3)
    command = by_command(folder, path, SPEC, 2)
    library, _ = timed(lambda: trajecta.run(SPEC, path).labels(), 3)
    assert agreement(http.table, peer.table) == agreement(command.table, peer.table) == 1
    print(f"Script: {peer}")
    for name, run in (("HTTP", http), ("Command", command)):
        print(f"{name}: {run}; {peer.seconds / run.seconds:.1f}x", end=" ")
        print(f"in {run.memory / peer.memory:.0%} of the memory")
    added = (http.memory - idle) / peer.memory
    print(f"The idle service holds {idle / 1e9:.2f} GB; the job adds {added:.0%} of the script's")
    print(f"Library: {library:.3g} s; {peer.seconds / library:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

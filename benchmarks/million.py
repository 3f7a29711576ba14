"""A million simulated patients with the defaults: python -m benchmarks.million

The script that it is compared with gets 30,000, for which it needs 15 GB.
"""

import tempfile
from pathlib import Path

from sklearn.metrics import adjusted_rand_score

import trajecta
from benchmarks.interfaces import agreement, by_command, by_peer, over_http
from benchmarks.measure import print_machine, timed
from tests import cohorts
from tests.harness import Embedded


def sampled_against_exact(path):
    cohorts.write(path, 20_000, 5)
    spec = cohorts.SPEC | {"evidence": False}
    slow, exact = timed(lambda: trajecta.run(spec, path))
    quick, sampled = timed(lambda: trajecta.run(spec | {"sample_size": 3000}, path))
    assert sampled.cohort.sampling and not exact.cohort.sampling
    print(f"20,000 patients: exact {slow:.1f} s, sampled {quick:.1f} s")
    print(f"ARI of the selected models: {agreement(sampled.labels(), exact.labels()):.3f}")
    for model in exact.models:
        rand = agreement(sampled.labels(model.id), exact.labels(model.id))
        print(f"  k = {model.k}: {rand:.3f}")


def main(folder):
    print_machine()
    groups = cohorts.write(path := folder / "visits.csv", 1_000_000, 5)
    with Embedded(folder) as service:
        http = over_http(service, path, cohorts.SPEC)
    command = by_command(folder, path, cohorts.SPEC)
    library, _ = timed(lambda: trajecta.run(cohorts.SPEC, path).labels())
    assert agreement(http.table, command.table) == 1
    print(f"A million: HTTP {http}; command {command}; library {library:.3g} s")
    print(f"ARI with the planted groups: {adjusted_rand_score(groups, http.table.cluster):.3f}")
    sampled_against_exact(path)
    cohorts.write(path, 30_000, 5)
    peer = by_peer(folder, path, cohorts.SPEC, range(0, 30, 6))
    print(f"The script on 30,000: {peer}; {peer.seconds / http.seconds:.1f}x the time over HTTP")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

"""Models that need no matrix, on a million simulated patients over HTTP."""

import tempfile
from pathlib import Path

from sklearn.metrics import adjusted_rand_score

from benchmarks.interfaces import over_http
from benchmarks.measure import print_machine, print_row
from tests import cohorts
from tests.harness import Embedded

PATIENTS = 1_000_000


def main(folder):
    print_machine()
    groups = cohorts.write(path := folder / "visits.csv", PATIENTS, 5)
    print_row("Algorithm", "Time, s", "Memory, GB", "ARI with the planted groups", header=True)
    with Embedded(folder) as service:
        for algorithm in ("kmeans", "gmm", "som"):
            methods = [{"algorithm": algorithm, "representation": "visits"}]
            run = over_http(service, path, cohorts.SPEC | {"methods": methods})
            agreement = adjusted_rand_score(groups, run.table.cluster)
            print_row(
                algorithm, f"{run.seconds:.1f}", f"{run.memory / 1e9:.1f}", f"{agreement:.3f}"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

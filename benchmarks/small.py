"""pbcseq.csv without evidence, against a script: python -m benchmarks.small"""

import os
import statistics
import tempfile
from pathlib import Path

import trajecta
from benchmarks.interfaces import agreement, by_command, by_peer, over_http
from benchmarks.measure import print_machine, timed
from tests.examples import PBC
from tests.harness import Embedded

# The rules that the script can follow, so that the clusters can be compared.
SPEC = PBC | {"evidence": False, "fill": "carry_forward", "select_by": "silhouette"}
SPEC["timeline"] = list(range(0, 6 * 365, 365))


def main(folder):
    print_machine()
    path = Path(os.environ["TRAJECTA_REFERENCE_DATA"]) / "cohorts/pbcseq.csv"
    library, result = timed(lambda: trajecta.run(SPEC, path), 5)
    peer = by_peer(folder, path, SPEC, result.cohort.timeline["bili"], 5)
    command = by_command(folder, path, SPEC, 3)
    later = []
    for start in range(5):
        (own := folder / str(start)).mkdir()
        with Embedded(own) as service:  # which waits for /readyz, and no longer
            first, second, *others = (over_http(service, path, SPEC) for _ in range(7))
        later += [run.seconds for run in others]
        print(
            f"First job {first.seconds:.3f} s: {first.seconds / second.seconds:.2f} of the second"
        )
    assert agreement(first.table, peer.table) == agreement(command.table, peer.table) == 1
    print(f"Script: {peer.seconds:.2f} s")
    times = {
        "HTTP, median": statistics.median(later),
        "Command": command.seconds,
        "Library": library,
    }
    for name, seconds in times.items():
        print(f"{name}: {seconds:.3f} s; {peer.seconds / seconds:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

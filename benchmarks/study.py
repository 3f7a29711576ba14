"""The `adni` preset over HTTP against a script: python -m benchmarks.study"""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks import peer_study
from benchmarks.measure import print_machine, timed
from tests.harness import Embedded
from trajecta.simulate.adni import simulate_adnimerge


def main():
    print_machine()
    table, truth = simulate_adnimerge(2400)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "ADNIMERGE.csv", index=False)
        with Embedded(Path(folder)) as service:

            def over_http():
                dataset = service.api.upload(path.read_bytes())
                job = service.api.run({"preset": "adni", "dataset": dataset, "evidence": False})
                return service.api.get(f"{job}/result").json(), service.api.labels(job)

            ours, (result, labels) = timed(over_http, 3)
        theirs, expected = timed(lambda: peer_study.run(path), 2)

    scores = [(model["silhouette"], model["progression_accuracy"]) for model in result["models"]]
    same = np.isclose(np.array(scores, float), expected, atol=1e-6, equal_nan=True).all(axis=1)
    labels = labels.dropna(subset="cluster")
    agreement = adjusted_rand_score(truth[labels.patient.astype(int)], labels.cluster)
    print(f"{len(same)} models, of which {same.mean():.1%} have the script's scores")
    print(f"ARI of the selected model with the planted groups: {agreement:.3f}")
    print(f"Script {theirs:.1f} s, Trajecta {ours:.2f} s: {theirs / ours:.1f}x")
    assert same.mean() > 0.9  # ties and k-means starts may fall differently


if __name__ == "__main__":
    main()

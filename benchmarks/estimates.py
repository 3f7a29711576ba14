"""What jobs are estimated to take, beside what they do: python -m benchmarks.estimates"""

import time
from unittest import mock

import numpy as np

import trajecta
from benchmarks.measure import print_row
from tests.scans import run_scans
from trajecta.analysis import Inputs
from trajecta.simulate.adni import simulate_cohort
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import simulate_states

COHORT = {"columns": {"patient": "RID", "time": "M"}, "biomarkers": ["Hippocampus", "MMSE"]}


def jobs():
    def states(size=(200, 200, 50), **options):
        study = simulate_states(*size)
        return lambda: run_scans(*study, threads=1, **options)

    def fluctuations(**options):
        study = simulate_fluctuations(30)
        return lambda: run_scans(*study, threads=1, networks=NETWORKS, **options)

    def cohort(patients, **options):
        visits = simulate_cohort(patients)
        return lambda: trajecta.run(COHORT | options, visits, threads=1)

    def assign(**options):
        earlier, visits = cohort(2000, evidence=False, **options)(), simulate_cohort(100_000)
        spec = {"analysis": "assign", "job": "earlier"}
        return lambda: trajecta.run(spec, visits, others={"earlier": earlier}, threads=1)

    yield "States by k-means", states()
    yield "The same, with 100 regions", states((100, 200, 100))
    yield "Ward", states(step=4, methods=[{"algorithm": "ward"}])
    yield "A mixture", states(methods=[{"algorithm": "gmm"}])
    yield "Hidden Markov", states(methods=[{"algorithm": "hmm"}])
    yield "LEiDA", states(methods=[{"algorithm": "leida"}])
    yield "Lasso windows", states(lasso=0.1, classify=None, step=4)
    yield "Tangent space", states((100, 200, 100), step=10, classify={"features": ["tangent"]})
    yield "Concatenated windows", states(classify={"features": ["concatenated"]})
    yield "Fluctuations", fluctuations()
    yield "Trajectories", cohort(8000)
    yield "The same, with 100 starts", cohort(3000, methods=[{"starts": 100}])
    yield "Latent classes", cohort(3000, analysis="latent_classes")
    yield "Assigning by nearest patient", assign(methods=[{"algorithm": "hierarchical", "k": 3}])
    yield "Assigning to latent classes", assign(analysis="latent_classes")


def main():
    print_row("Job", "Estimate", "Seconds of one core", header=True)
    for name, job in jobs():
        with mock.patch.object(Inputs, "require") as require:
            start = time.process_time()
            job()
            seconds = time.process_time() - start
        estimate = np.sum([call.args[0] for call in require.call_args_list])
        print_row(name, f"{estimate:.1f}", f"{seconds:.1f}")


if __name__ == "__main__":
    main()

"""Zips of simulated time courses, and frames to cluster."""

import io
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
lazy from hmmlearn.hmm import GaussianHMM

import trajecta
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.states.frames import Frames
from trajecta.connectivity.windows import Window


def correlate(scan, size=22, sigma=3, step=1, fisher_z=True):
    return Window(size, sigma, step, fisher_z).slide(Recording.of(scan))


def as_frames(windows, person=None, lasts=(1.0,)):
    person = np.zeros(len(windows), int) if person is None else person
    follows = np.diff(person, prepend=-1) == 0
    index = pd.DataFrame({"person": person, "run": 0, "follows": follows, "is_exemplar": True})
    return Frames("windows", windows, windows, index, np.array(lasts), True)


def zip_of(files):
    """Each is bytes, text, a table or an array."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            if isinstance(content, np.ndarray):
                np.save(saved := io.BytesIO(), content)
                content = saved.getvalue()
            elif isinstance(content, pd.DataFrame):
                content = content.to_csv(
                    index=False, sep="\t" if name.endswith("tsv") else ",", na_rep="n/a"
                )
            archive.writestr(name, content)
    return buffer.getvalue()


def scans_zip(table, scans, others=None):
    """The table has a row for each scan, so a person may have several."""
    names = [f"scans/{at}.npy" for at in range(len(scans))]
    files = dict(zip(names, scans, strict=True))
    return zip_of({"participants.csv": table.assign(file=names)} | files | (others or {}))


def brief_states(people, samples, regions, stay, seed=0, k=5):
    """Scans whose states differ in covariance alone and last `stay` samples; and those states."""
    rng = np.random.default_rng(seed)
    loadings = rng.normal(size=(k, 4, regions))
    moves = rng.integers(1, k, (people, samples // stay + 2)).cumsum(axis=1) % k
    states = np.array(
        [np.roll(np.repeat(each, stay), -rng.integers(stay))[:samples] for each in moves]
    )
    sources = rng.normal(size=(people, samples, 4))
    scans = np.einsum("ptf,ptfr->ptr", sources, loadings[states])
    return list(scans + 1.5 * rng.normal(size=scans.shape)), states


def run_zip(content, threads=None, atlas=None, **options):
    """With `networks` it is a job of fluctuations, and otherwise of states."""
    analysis = "connectivity_fluctuations" if "networks" in options else "connectivity_states"
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "scans.zip").write_bytes(content)
        spec = {"analysis": analysis, "control": "control"} | options
        return trajecta.run(spec, path, threads=threads, atlas=atlas)


def run_scans(table, scans, others=None, **options):
    return run_zip(scans_zip(table, scans, others), **options)


def hmmlearn_from(chain, rounds):
    """Its model, set to start where ours does and to take so many rounds."""
    options = {"init_params": "", "covars_prior": 0, "implementation": "scaling"}
    model = GaussianHMM(len(chain.first), "full", n_iter=rounds, tol=-np.inf, **options)
    model.startprob_, model.transmat_, model.means_ = chain.first, chain.moves, chain.states.means
    model.covars_ = np.linalg.inv(chain.states.whiteners.mT @ chain.states.whiteners)
    return model

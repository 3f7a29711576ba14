"""Simulated scans that switch between five states, with classes that prefer different ones."""

import io
import zipfile
from collections.abc import Sequence

import numpy as np
import pandas as pd

from trajecta.arrays import Floats

PRIORS = {"control": [0.4, 0.1, 0.1, 0.3, 0.1], "patient": [0.1, 0.1, 0.3, 0.1, 0.4]}
SHORTEST_STAY = 22


def simulate_states(
    people: int = 300, samples: int = 159, components: int = 50, seed: int = 0
) -> tuple[pd.DataFrame, list[Floats]]:
    """In state s, the s-th fifth of the components share one source on top of their own noise.

    After 22 samples in a state, each further sample redraws it with a chance of one half.
    """
    rng, scans = np.random.default_rng(seed), []
    block = np.arange(components) * 5 // components
    groups = rng.permutation(np.resize(list(PRIORS), people))
    for group in groups:
        stays = SHORTEST_STAY + rng.geometric(0.5, samples // SHORTEST_STAY + 1)
        states = np.repeat(rng.choice(5, len(stays), p=PRIORS[group]), stays)[:samples]
        source = rng.normal(0, 0.1, (samples, 1)) * (states[:, None] == block)
        scans.append(source + rng.normal(0, 0.01, (samples, components)))
    ids = [f"sim-{number:04}" for number in range(people)]
    return pd.DataFrame({"participant_id": ids, "group": groups, "tr": 2.0}), scans


def as_zip(participants: pd.DataFrame, scans: Sequence[Floats]) -> bytes:
    """A scans dataset, as it is uploaded."""
    table = participants.assign(file="scans/" + participants["participant_id"] + ".npy")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("participants.tsv", table.to_csv(sep="\t", index=False))
        for file, scan in zip(table["file"], scans, strict=True):
            with archive.open(file, "w") as member:
                np.save(member, scan)
    return buffer.getvalue()

"""Simulated scans of three groups at several sites, with nonlinear coupling that comes and goes.

Each network is a seed and six regions. While a network is coupled, its regions follow the size of
the seed's signal but not its sign, a V shape that has no linear correlation. Patients switch
between coupled and free in a planted network; everywhere else the coupling is steady.
"""

import numpy as np
import pandas as pd

from trajecta.arrays import Floats

NAMES = ("DMN", "SN", "EN", "MN", "VN")
SIZE = 7
NETWORKS = {
    name: {"seed": [at * SIZE], "regions": list(range(at * SIZE + 1, (at + 1) * SIZE))}
    for at, name in enumerate(NAMES)
}
# Each patient has it in one of their group's two networks, so only the pair finds them all.
PLANTED = {"control": (), "first": ("DMN", "SN"), "second": ("EN", "MN")}
SITES = {"north": (1.0, 1000), "south": (1.1, 300), "west": (0.9, 5)}  # noise and scale
SPELL = 50  # samples


def simulate_fluctuations(
    per_cell: int = 20, samples: int = 500, seed: int = 0
) -> tuple[pd.DataFrame, list[Floats]]:
    """`per_cell` people of each group at each site."""
    rng, scans = np.random.default_rng(seed), []
    rows: list[tuple[str, str, str, float]] = []
    for site, (noise, scale) in SITES.items():
        for group, planted in PLANTED.items():
            for number in range(per_cell):
                switching = planted[number % 2] if planted else None
                networks = [_network(samples, noise, name == switching, rng) for name in NAMES]
                scans.append(scale * (1 + 0.005 * np.hstack(networks)))
                rows.append((f"sim-{len(rows):04}", group, site, 2.0))
    return pd.DataFrame(rows, columns=["participant_id", "group", "site", "tr"]), scans


def _network(samples: int, noise: float, switches: bool, rng: np.random.Generator) -> Floats:
    source = rng.normal(size=(samples, 1))
    coupling = np.array(rng.uniform(0.45, 0.55))
    if switches:
        on = (np.arange(samples)[:, None] + rng.integers(2 * SPELL)) // SPELL % 2
        coupling = np.where(on, 0.95, 0.05)
    driven = (np.abs(source) - 0.8) / 0.6  # to a mean of 0 and a spread of 1
    free = noise * rng.normal(size=(samples, SIZE - 1))
    return np.hstack([source, coupling * driven + (1 - coupling) * free])

"""A simulated cohort with latent classes: seen at irregular times, until death or dropout."""

import numpy as np
import pandas as pd
from scipy.special import softmax

YEARS, VISITS = 10, 9
# For each class, the curve of the marker's logarithm, and the rate of death.
CURVES = np.array([[0.0, 0.02, 0], [0.1, 0.55, -0.025], [2.4, -0.3, 0.015]])
RATES = np.array([0.04, 0.14, 0.08])


def simulate_classes(patients: int = 500, seed: int = 0) -> pd.DataFrame:
    """Stable, rising and recovering patients. The old rise more often; `group` is the truth."""
    rng = np.random.default_rng(seed)
    age, sex = rng.normal(60, 10, patients).round(), rng.choice(["f", "m"], patients)
    chances = softmax(np.array([0.7, 0, -0.3]) + np.outer(age - 60, [0, 0.06, 0]), axis=1)
    group = (rng.random((patients, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    death = rng.weibull(1.5, patients) / RATES[group]
    end = np.minimum(death, np.minimum(rng.exponential(25, patients), YEARS))
    times = rng.gamma(4, 0.3, (patients, VISITS)).cumsum(axis=1)
    times -= times[:, :1]
    patient, visit = np.nonzero(times <= end[:, None])
    time = times[patient, visit]
    own = CURVES[group] + rng.normal(0, [0.3, 0.04, 0], (patients, 3))
    logarithm = (own[patient] * time[:, None] ** np.arange(3)).sum(axis=1)
    of_patients = {"age": age, "sex": sex, "end": end.round(3) + 0.001, "died": 1 * (death <= end)}
    marker = np.exp(logarithm + rng.normal(0, 0.25, len(time)))
    return pd.DataFrame(
        {"id": patient, "year": time.round(3), "marker": marker.round(3)}
        | {name: column[patient] for name, column in (of_patients | {"group": group}).items()}
    )

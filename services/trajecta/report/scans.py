"""What the reports of the brain analyses share."""

import math
from typing import Protocol

from trajecta.connectivity.options import ScansSpec


class HeldOutAuc(Protocol):
    auc: float
    auc_interval: tuple[float, float]
    auc_within_sites: float | None
    auc_within_sites_interval: tuple[float, float] | None


def area_under_curve(row: HeldOutAuc) -> tuple[bool, str]:
    """Whether it is clearly above chance, within sites if there are several, and its figures."""
    low, high = row.auc_interval
    said = f"AUC {row.auc:.2f} ({low:.2f} to {high:.2f})"
    if within := row.auc_within_sites_interval:
        low, high = within
        said += f", and {row.auc_within_sites:.2f} ({low:.2f} to {high:.2f}) within sites"
    return low > 0.5, said


def preparation(spec: ScansSpec) -> str:
    """A sentence on the cleaning, if there was any."""
    options, steps = spec.cleaning, []
    if spec.smoothing:
        steps.append(f"smoothing at {spec.smoothing:g} mm")
    if options.drop_volumes:
        steps.append(f"dropping the first {options.drop_volumes} volumes")
    if options.confounds:
        steps.append(f"regressing out {', '.join(map(str, options.confounds))} and a trend")
    if options.band_pass:
        low, high = options.band
        edges = [f"above {low:g} Hz"] if low > 0 else []
        if math.isfinite(high):
            edges.append(f"below {high:g} Hz")
        steps.append(f"keeping the frequencies {' and '.join(edges)}")
    if options.despike:
        steps.append("wavelet despiking")
    return f"Scans were prepared by {', '.join(steps)}. " if steps else ""

"""What the reports of the brain analyses share."""

import math

from trajecta.connectivity.spec import ScansSpec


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
        edges = [f"above {low:g} Hz"] * (low > 0) + [f"below {high:g} Hz"] * math.isfinite(high)
        steps.append(f"keeping the frequencies {' and '.join(edges)}")
    if options.despike:
        steps.append("wavelet despiking")
    return f"Scans were prepared by {', '.join(steps)}. " if steps else ""

"""A look at a zip of scans. Images are not opened for it."""

from typing import Any

import numpy as np

from trajecta.advice.look import MOST_NAMED, LeftOut, Look, Plot, Trace
from trajecta.analyses.connectivity_fluctuations.spec import FluctuationsSpec
from trajecta.analysis import Workspace
from trajecta.connectivity.fluctuations.networks import network_columns
from trajecta.connectivity.options import columns_of
from trajecta.connectivity.people import about_lengths, list_scans
from trajecta.connectivity.study import read_study
from trajecta.errors import counted
from trajecta.io.scans.dataset import TimeCourses

MOST_VALUES = 2e7  # that are cleaned for a look
REGIONS, POINTS = 4, 400  # that are plotted


def look_at_scans(work: Workspace[Any]) -> Look:
    spec, dataset = work.spec, work.scans(work.spec.required_dataset())
    scans, listed = spec.scans(dataset.summary), list_scans(dataset, spec)
    look, analysed = Look(warnings=spec.about_reading(scans)), listed
    if isinstance(dataset, TimeCourses) and scans.samples * scans.regions <= MOST_VALUES:
        needs, used = [], columns_of(getattr(spec, "keep", None), scans)
        if isinstance(spec, FluctuationsSpec):
            columns = (network_columns(name, each, scans) for name, each in spec.networks.items())
            needs = [part for parts in columns for part in parts if part]
            used = [at for part in needs for at in part]
        study = read_study(dataset, spec, work.control, used or None, needs)
        analysed = study.scans
        look.warnings += study.warnings + about_lengths(study.people, spec)
        if lost := sorted(set(listed["participant"]) - set(analysed["participant"])):
            look.left_out = [
                LeftOut(reason="no usable scan", count=len(lost), names=lost[:MOST_NAMED])
            ]
        values = study.data[0].standardised().values[:POINTS]
        traces = [
            Trace(
                name=str(study.regions[at].name),
                x=list(range(len(values))),
                y=(values[:, at] - 5 * row).tolist(),
            )
            for row, at in enumerate(np.flatnonzero(study.has_signal)[:REGIONS])
        ]
        look.plots = [
            Plot(
                title=f"The first regions of {analysed['name'].iloc[0]}, cleaned",
                x="Sample",
                traces=traces,
            )
        ]
    else:
        look.warnings.append("Who is left out for lack of signal shows only once the job runs.")
    people = analysed.drop_duplicates("participant")
    sizes = ", ".join(
        f"{size:,} in {name}" for name, size in people["group"].value_counts().items()
    )
    everyone = counted(listed["participant"].nunique(), "person", "people")
    by_group = f": {sizes}" * (people["group"].nunique() > 1)
    look.facts = [f"{len(people):,} of {everyone} would be analysed{by_group}."]
    return look

"""Who is analysed, with their cleaned time courses, and who is left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats
from trajecta.connectivity.cleaning import FEWEST_SAMPLES, clean, empty_samples, kept_samples
from trajecta.connectivity.missing_regions import complete_part
from trajecta.connectivity.options import ScansSpec, columns_of
from trajecta.connectivity.people import list_scans
from trajecta.connectivity.recording import Recording
from trajecta.control import Control
from trajecta.errors import InputError, counted, some
from trajecta.io.scans.dataset import TimeCourses
from trajecta.io.scans.motion import Motion
from trajecta.io.scans.participants import read_each, scan_names
from trajecta.io.scans.regions import describe_regions
from trajecta.io.summary import Region, Scans

MOTION = ["mean_fd", "translation", "rotation"]
NAMED = 20


def measures_of(kept: Bools, motion: Motion | None) -> dict[str, Any]:
    """Of one scan. Its motion is that of all volumes but the dropped ones."""
    means = [pd.Series(each[-len(kept) :]).mean() for each in motion] if motion else [np.nan] * 3
    return dict(zip(MOTION, means, strict=True)) | {
        "samples": kept.sum(),
        "censored": (~kept).sum(),
    }


@dataclass(frozen=True)
class Study[Data]:
    scans: pd.DataFrame  # from `list_scans`, with `measures_of` each
    data: list[Data]  # of each scan
    confounds: list[str]
    most_dropped: int  # first volumes
    regions: list[Region] = field(default_factory=list)
    has_signal: Bools = field(default_factory=lambda: np.zeros(0, bool))  # in all scans
    left_out: dict[str, int] = field(default_factory=dict)  # people, by the reason
    warnings: list[str] = field(default_factory=list)

    @property
    def place(self) -> np.ndarray:
        """Each scan's row in `people`."""
        return self.scans.groupby(["participant", "order"]).ngroup().to_numpy()

    @property
    def people(self) -> pd.DataFrame:
        """A row for each session of each person."""
        how: dict[str, Any] = dict.fromkeys(["participant", "session", "order", "group"], "first")
        how |= dict.fromkeys(["is_case", "site", "tr"], "first") | {"run": "size"}
        how |= dict.fromkeys(["outcome", *MOTION], "mean") | {"samples": "sum", "censored": "sum"}
        table = self.scans.groupby(self.place).agg(how).rename(columns={"run": "runs"})
        return table.assign(name=scan_names(list(table["participant"]), list(table["session"])))

    def with_data[Other](self, data: list[Other]) -> Study[Other]:
        return replace(cast("Study[Other]", self), data=data)

    def by_session(self) -> list[list[Data]]:
        return [
            [self.data[at] for at in rows]
            for rows in self.scans.groupby(self.place).indices.values()
        ]

    def without(self, is_lost: Any, reason: str, words: str | None = None) -> Study[Data]:
        """Without some scans. With `words`, a warning names them."""
        if not (lost := np.asarray(is_lost)).any():
            return self
        left, named = self.scans[~lost].reset_index(drop=True), self.scans["name"][lost]
        said = [f"Scans {words} are left out ({lost.sum():,}): {some(named, NAMED)}."] * bool(words)
        if gone := set(self.scans["group"]) - set(left["group"]):
            why = " ".join(self.warnings + said)
            raise InputError(f"Nobody is left of {some(gone)}. {why}", field="dataset")
        people = self.scans["participant"].nunique() - left["participant"].nunique()
        return replace(
            self,
            scans=left,
            data=[each for each, is_gone in zip(self.data, lost, strict=True) if not is_gone],
            left_out=self.left_out | {reason: self.left_out.get(reason, 0) + people},
            warnings=self.warnings + said,
        )

    def usable(self, spec: ScansSpec) -> Study[Data]:
        """Those with an outcome, if there is one, and with enough that is not censored."""
        study = self
        if spec.outcome:
            lacks = self.scans["outcome"].groupby(self.place).transform("count") == 0
            study = self.without(lacks, "without_outcome", f"without {spec.outcome!r}")
        samples, censored = study.scans["samples"], study.scans["censored"]
        if censored.any() and not spec.cleaning.scrub:
            said = (
                f"Samples that are empty or marked as outliers count as censored: "
                f"{censored.sum():,} in {counted((censored > 0).sum(), 'scan')}."
            )
            study = replace(study, warnings=[*study.warnings, said])
        enough = np.maximum(spec.cleaning.least_kept * (samples + censored), FEWEST_SAMPLES)
        return study.without(samples < enough, "censored", "with too many censored samples")


def read_study(
    dataset: TimeCourses,
    spec: ScansSpec,
    control: Control,
    used: Sequence[int] | None = None,
    needs: Sequence[list[int]] = (),
) -> Study[Recording]:
    """Of time courses. Only the `used` columns matter; of each list in `needs`, one must stay."""
    summary, scans = spec.scans(dataset.summary), list_scans(dataset, spec)
    confounds = columns_of(spec.cleaning.confounds, summary)

    def read(at: int) -> tuple[Recording, dict[str, float]]:
        control.report(at / len(scans))
        row, tr = scans["row"].iloc[at], scans["tr"].iloc[at]
        raw, motion = dataset.matrices[row], dataset.runs[row].motion
        raw = raw.T if spec.turns(summary) else raw
        kept = kept_samples(empty_samples(raw), motion, spec.cleaning)
        values = clean(raw, raw[:, confounds], tr, spec.cleaning, kept)
        return Recording.of(values, kept), measures_of(kept, motion)

    runs, measures = zip(
        *read_each(read, {n: at for at, n in enumerate(scans["name"])}), strict=True
    )
    names = summary.region_names or list(map(str, range(summary.regions)))
    study = Study(
        scans.join(pd.DataFrame(measures)),
        list(runs),
        [names[at] for at in confounds],
        spec.cleaning.drop_volumes,
    )
    used = sorted(set(range(len(names)) if used is None else used) - set(confounds))
    return with_complete_regions(study.usable(spec), summary, names, used, needs)


def with_complete_regions(
    study: Study[Recording],
    summary: Scans,
    names: list[str],
    used: Sequence[int],
    needs: Sequence[list[int]] = (),
) -> Study[Recording]:
    regions, about_table = describe_regions(summary, names)
    courses: list[Floats] = [each.values for each in study.data]
    is_kept, has_signal, said = complete_part(
        courses,
        list(study.scans["name"]),
        [str(each.name) for each in regions],
        np.isin(np.arange(len(names)), used),
        needs,
    )
    warnings = about_table + study.warnings + said
    study = replace(study, regions=regions, has_signal=has_signal, warnings=warnings)
    return study.without(~is_kept, "without_signal")

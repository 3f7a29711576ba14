"""What the specs of the brain analyses have in common."""

from typing import Literal

from pydantic import Field

from trajecta.analysis import Inputs, Spec
from trajecta.errors import InputError, suggest
from trajecta.scans.dataset import odd_regions
from trajecta.tables.summary import Scans, match


class ScansSpec(Spec):
    control: str = Field(description="The group that the others are compared with.")
    time_axis: Literal["auto", "columns"] = Field(
        "auto", description="auto: rows are time, unless the files' shapes show otherwise."
    )

    def scans(self, inputs: Inputs) -> Scans:
        """The dataset's summary, with time along the rows."""
        scans = inputs.summary(self.required_dataset()).scans
        if scans is None:
            raise InputError("This analysis needs a zip of scans.", field="dataset")
        self.control_group(scans)
        if len(scans.groups) < 2:
            raise InputError("There must be another group beside the controls.", field="control")
        if not self.turns(scans):
            if scans.odd_shapes:
                hint = ' If rows are regions, set "time_axis": "columns".'
                raise InputError(
                    odd_regions(scans.odd_shapes, scans.regions) + hint, field="dataset"
                )
            return scans
        if scans.shortest != scans.longest:
            raise InputError("Rows cannot be regions: their number differs.", field="time_axis")
        turned = {"regions": scans.longest, "shortest": scans.regions, "longest": scans.regions}
        samples = scans.regions * sum(scans.groups.values())
        return scans.model_copy(update=turned | {"samples": samples, "region_names": None})

    def control_group(self, scans: Scans) -> str:
        if (found := match(self.control, list(scans.groups))) is None:
            hint = suggest(self.control, scans.groups)
            raise InputError(f"There is no such group. {hint}", field="control")
        return found

    def turns(self, scans: Scans) -> bool:
        return self.time_axis == "columns" and not scans.transposed

"""What the specs of the brain analyses have in common."""

from typing import Annotated, Literal

from pydantic import Field

from trajecta.analysis import Spec
from trajecta.errors import InputError, suggest
from trajecta.scans.dataset import odd_regions
from trajecta.schema import Options
from trajecta.tables.summary import Scans, Summary, match

LEAST_GROUP = 6  # people, to classify


class Cleaning(Options):
    drop_volumes: int = Field(0, ge=0)
    confounds: list[int | str] | None = Field(
        None, description="Columns to regress out, with a trend."
    )
    band_pass: Annotated[list[float], Field(min_length=2, max_length=2)] | None = Field(
        None, description="In Hz."
    )
    despike: bool = False


class ScansSpec(Spec):
    control: str = Field(description="The group that the others are compared with.")
    time_axis: Literal["auto", "columns"] = Field(
        "auto", description="auto: rows are time, unless the files' shapes show otherwise."
    )
    cleaning: Cleaning = Cleaning()
    smoothing: float = Field(0, ge=0, le=30, description="Of images: the Gaussian's FWHM in mm.")

    def scans(self, summary: Summary) -> Scans:
        """The dataset's summary, with time along the rows, once these options are checked."""
        scans, cleaning = self._oriented(summary), self.cleaning
        if scans.regions:
            columns_of(cleaning.confounds, scans)
            if self.smoothing:
                raise InputError("Only images can be smoothed.", field="smoothing")
        if scans.shortest - cleaning.drop_volumes < 5:
            raise InputError("A scan needs five samples or more.", field="cleaning.drop_volumes")
        if (band := cleaning.band_pass) and not (
            scans.trs and 0 <= band[0] < min(band[1], 0.5 / scans.trs[-1])
        ):
            raise InputError(
                "That needs a column tr, and a band that it can resolve.",
                field="cleaning.band_pass",
            )
        return scans

    def _oriented(self, summary: Summary) -> Scans:
        if (scans := summary.scans) is None:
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
        return self.time_axis == "columns" and scans.regions > 0 and not scans.transposed


def require_sites(scans: Scans, field: str) -> None:
    if len(scans.sites) < 2:
        raise InputError("That needs a column site with two sites or more.", field=field)


def columns_of(regions: list[int | str] | None, scans: Scans) -> list[int]:
    names, found = scans.region_names or [], []
    for region in regions or []:
        if isinstance(region, int):
            if not 0 <= region < scans.regions:
                raise InputError(f"There is no column {region}: they are 0 to {scans.regions - 1}.")
            found.append(region)
        elif name := match(region.lstrip("#"), names):
            found.append(names.index(name))
        else:
            raise InputError(f"There is no region {region!r}. {suggest(region, names)}")
    return found


def image_in(scans: Scans, name: str) -> str:
    """The full path of a mask, atlas or template, which may be named by its end."""
    found = [path for path in scans.other_images if path == name or path.endswith(f"/{name}")]
    if len(found) != 1:
        raise InputError(
            f"{len(found)} images are called {name!r}. {suggest(name, scans.other_images)}"
        )
    return found[0]

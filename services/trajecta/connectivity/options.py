"""What the specs of the brain analyses have in common."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from trajecta.analysis import Spec
from trajecta.errors import InputError, counted, some, suggest
from trajecta.io.scans.orientation import odd_regions
from trajecta.io.scans.regions import describe_regions
from trajecta.io.summary import Region, Scans, Summary, match
from trajecta.schema import Options

LEAST_GROUP = 6  # people, to classify
MOST_CONCATENATED = 100_000  # features, of one person's windows in a row
SECONDS_A_VOLUME = 0.02  # to read and clean one of an image
CHANGE_IN = "change in "  # before an outcome's name, in tests
EVERYONE = "everyone"  # the group of a study that compares none

Columns = Annotated[list[int | str], Field(min_length=1)]


class Cleaning(Options):
    drop_volumes: int = Field(0, ge=0, description="How many first samples to drop.")
    confounds: list[int | str] | None = Field(
        None, description="Columns to regress out, with a trend."
    )
    band_pass: Annotated[list[float | None], Field(min_length=2, max_length=2)] | None = Field(
        None, description="In Hz; null leaves that side open."
    )
    despike: bool = Field(False, description="Remove spikes by wavelets.")
    scrub: float | None = Field(
        None,
        gt=0,
        le=100,
        description="Censor samples with a framewise displacement over this, in mm.",
    )
    least_kept: float = Field(
        0.5,
        ge=0,
        le=1,
        description="A scan with a smaller share of uncensored samples is left out.",
    )

    @property
    def band(self) -> tuple[float, float]:
        low, high = self.band_pass or (None, None)
        return low or 0, math.inf if high is None else high

    def frequencies(self, samples: int, tr: float) -> int:
        """How many of those that a scan resolves are in the band."""
        low, high = (edge * samples * tr for edge in self.band)
        return math.floor(min(high, samples // 2)) - max(math.ceil(low), 1) + 1


class Participants(Options):
    """The columns of the participants table, where it has other names."""

    id: str | None = Field(None, description="By default the one that names the files.")
    group: str | None = Field("group", description="That of the groups; null takes all as one.")
    session: str | None = Field(
        None, description="By default session, ses or visit, if there is one."
    )
    site: str | None = Field(None, description="By default site or site_id, if there is one.")


class Regions(Options):
    """Where the time courses of images come from. Give one of the three."""

    atlas: str | None = Field(None, description="An image of labels in the zip.")
    ica: int | None = Field(None, ge=3, le=300, description="Components of a group ICA.")
    template: str | None = Field(None, description="A 4-D image of maps in the zip, for GIG-ICA.")

    @model_validator(mode="after")
    def _just_one(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise InputError("Give one of atlas, ica and template.")
        return self


class Network(Options):
    """For time courses, `seed` and `regions`: column positions from 0, or header names.

    For images, `coordinates` and `mask`. What is in the seed is left out of the rest. What is not
    given is looked up by the network's name.
    """

    seed: Columns | None = Field(None, description="Their mean is the seed's series.")
    regions: Columns | None = Field(
        None, description="Those whose dependence on the seed is measured."
    )
    coordinates: list[Annotated[list[float], Field(min_length=3, max_length=3)]] | None = Field(
        None, description="Of the seed's spheres, in mm."
    )
    radius: float = Field(6, ge=0, le=100, description="In mm.")
    mask: str | None = Field(None, description="An image in the zip.")


class ScansSpec(Spec):
    control: str | None = Field(
        None, description="The group that the others are compared with. One group needs none."
    )
    outcome: str | None = Field(None, description="A numeric column, in place of groups.")
    baseline: str | None = Field(None, description="The session that the others are compared with.")
    participants: Participants = Field(
        Participants(), description="The columns of the participants table."
    )
    time_axis: Literal["auto", "rows", "columns"] = Field(
        "auto", description="auto: as the files' shapes or values show."
    )
    cleaning: Cleaning = Field(Cleaning(), description="What is done to the time courses first.")
    smoothing: float = Field(0, ge=0, le=30, description="Of images: the Gaussian's FWHM in mm.")
    adjust_for: list[str] | None = Field(
        None,
        max_length=100,
        description="For tests; by default site, age, sex, motion and the amount of data.",
    )

    def scans(self, summary: Summary) -> Scans:
        """The dataset's summary, with time along the rows, once these options are checked."""
        scans, cleaning = self._oriented(summary), self.cleaning
        if scans.regions:
            columns_of(cleaning.confounds, scans)
            if self.smoothing:
                raise InputError("Only images can be smoothed.", field="smoothing")
        for name in self.adjust_for or []:
            if summary.column(name, "adjust_for") == (self.outcome and summary.find(self.outcome)):
                raise InputError("The outcome cannot be adjusted for.", field="adjust_for")
        if cleaning.scrub and not scans.with_motion and not (scans.regions == 0 == scans.people):
            raise InputError(
                "That needs each scan's head motion: fMRIPrep's or XCP-D's files, or a column "
                "motion_file.",
                field="cleaning.scrub",
            )
        if scans.shortest - cleaning.drop_volumes < 5:
            raise InputError("A scan needs five samples or more.", field="cleaning.drop_volumes")
        if cleaning.band_pass:
            if not scans.trs:
                raise InputError("That needs a column tr.", field="cleaning.band_pass")
            # Each scan is checked when it is cleaned; here, the best that one could resolve.
            longest = scans.longest - cleaning.drop_volumes
            if cleaning.band[0] < 0 or all(
                cleaning.frequencies(longest, tr) < 1 for tr in scans.trs
            ):
                raise no_frequency(longest, scans.trs[-1])
        return scans

    def _oriented(self, summary: Summary) -> Scans:
        if (scans := summary.scans) is None:
            raise InputError("This analysis needs a zip of scans.", field="dataset")
        scans = self._grouped(summary, scans)
        self.control_group(scans)
        if self._is_in_doubt(scans) and scans.longest <= scans.regions and not scans.region_names:
            raise InputError(
                f"The files have {scans.longest} rows and {scans.regions} columns, and nothing "
                "shows which are time. Set time_axis to rows or columns.",
                field="time_axis",
            )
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
        samples = scans.regions * summary.rows
        return scans.model_copy(update=turned | {"samples": samples, "region_names": None})

    def control_group(self, scans: Scans) -> str | None:
        """None unless groups are compared."""
        if self.control is None and len(scans.groups) > 1:
            raise InputError(
                f"Name the controls among {some(scans.groups)}. Or give an outcome, or take all as "
                'one group with "participants": {"group": null}.',
                field="control",
            )
        if self.control is not None and list(scans.groups) == [EVERYONE]:
            raise InputError("All are one group here, so name no controls.", field="control")
        if self.control is not None and match(self.control, list(scans.groups)) is None:
            hint = suggest(self.control, scans.groups)
            raise InputError(f"There is no such group. {hint}", field="control")
        return match(str(self.control), list(scans.groups)) if len(scans.groups) > 1 else None

    def group_column(self, summary: Summary) -> str | None:
        """None where everyone is one group."""
        name = self.participants.group
        is_needless = self.control is None and name == "group" and not summary.find(name)
        return None if self.outcome or is_needless else name

    def _grouped(self, summary: Summary, scans: Scans) -> Scans:
        """With the groups and sites of the columns that the spec names."""

        def counts(name: str, field: str) -> dict[str, int]:
            column = summary.column(name, field)
            if column.name not in scans.categories:
                message = f"Column {column.name!r} has empty cells, or too many different ones."
                raise InputError(message, field=field)
            return scans.categories[column.name]

        named, changed = self.participants, {}
        if named.id:
            summary.column(named.id, "participants.id")
        if named.session:
            summary.column(named.session, "participants.session")
        if self.outcome and self.control is not None:
            raise InputError("Give either control or outcome.", field="outcome")
        if self.outcome and "number" not in (
            (c := summary.column(self.outcome, "outcome")).kind,
            c.mostly,
        ):
            raise InputError(f"Column {c.name!r} does not hold numbers.", field="outcome")
        if (group := self.group_column(summary)) is None:
            changed["groups"] = {EVERYONE: scans.people or summary.rows}
        elif group != "group" or not scans.groups:
            changed["groups"] = counts(group, "participants.group")
        if named.site:
            changed["sites"] = counts(named.site, "participants.site")
        return scans.model_copy(update=changed)

    def turns(self, scans: Scans) -> bool:
        """Whether the spec asks for another axis than the dataset was stored with."""
        if scans.regions == 0 or self.time_axis == "auto":
            return False
        if self.time_axis == "rows":
            return scans.time_axis_by == "values" and scans.transposed > 0
        return not scans.transposed

    def _is_in_doubt(self, scans: Scans) -> bool:
        return self.time_axis == "auto" and scans.time_axis_by == "nothing"

    def about_reading(self, scans: Scans) -> list[str]:
        """Warnings on what was left out or assumed when the zip was read."""
        found = [scans.region_table_fault] if scans.region_table_fault else []
        if lacking := scans.without_scan:
            found.append(
                f"People who have no scan and are left out ({len(lacking):,}): {some(lacking, 20)}."
            )
        if scans.unlisted_files:
            found.append(
                f"Files that are nobody's in the table, and are not read: {scans.unlisted_files:,}."
            )
        if self.time_axis == "auto" and scans.time_axis_by == "values" and scans.transposed:
            found.append(
                f"In {counted(scans.transposed, 'file')}, the values show that columns are time."
            )
        if self._is_in_doubt(scans) and not scans.region_names:
            found.append(
                f"The {scans.longest} rows are taken as time and the {scans.regions} columns as "
                "regions, though nothing in the files shows it. Otherwise, set time_axis."
            )
        return found


class WindowsSpec(ScansSpec):
    """For analyses of correlations in sliding windows."""

    window: int = Field(22, ge=3, le=10_000, description="In samples at the median TR.")
    window_seconds: float | None = Field(None, gt=0, le=1e5, description="Instead of `window`.")
    taper: float = Field(3, ge=0, le=100, description="Its sigma in samples; 0 is a rectangle.")
    step: int = Field(1, ge=1, le=10_000, description="In samples.")
    lasso: Annotated[float, Field(ge=0.01, le=1)] | Literal["auto"] | None = Field(
        None, description="The penalty of a graphical lasso in each window; auto is by person."
    )
    fisher_z: bool = Field(
        True, description="Cluster Fisher's z and not the correlations themselves."
    )


def no_frequency(samples: int, tr: float) -> InputError:
    return InputError(
        f"The band holds no frequency: {samples} samples at a TR of {tr:g} s resolve steps of "
        f"{1 / (samples * tr):.2g} Hz, up to {0.5 / tr:.2g} Hz.",
        field="cleaning.band_pass",
    )


def require_sites(scans: Scans, field: str) -> None:
    if len(scans.sites) < 2:
        raise InputError("That needs a column site with two sites or more.", field=field)


def check_combat(scans: Scans, splits_sites: bool, field: str) -> None:
    require_sites(scans, field)
    if splits_sites:
        raise InputError("ComBat cannot learn a site that is left out of training.", field=field)


def regions_of(scans: Scans) -> list[Region]:
    """Of time courses, with what the table of regions or their headers say of them."""
    return describe_regions(scans, scans.region_names or list(map(str, range(scans.regions))))[0]


def columns_of(regions: list[int | str] | None, scans: Scans) -> list[int]:
    names, found = scans.region_names or [], []
    for region in regions or []:
        if isinstance(region, int):
            if not 0 <= region < scans.regions:
                raise InputError(f"There is no column {region}: they are 0 to {scans.regions - 1}.")
            found.append(region)
        elif name := match(region.lstrip("#"), names):
            found.append(names.index(name))
        elif name := match(region, titles := [str(each.name) for each in regions_of(scans)]):
            found.append(titles.index(name))
        else:
            raise InputError(f"There is no region {region!r}. {suggest(region, names or titles)}")
    return found


def image_in(scans: Scans, name: str) -> str:
    """The full path of a mask, atlas or template, which may be named by its end."""
    found = [path for path in scans.other_images if path == name or path.endswith(f"/{name}")]
    if len(found) != 1:
        raise InputError(
            f"{len(found)} images are called {name!r}. {suggest(name, scans.other_images)}"
        )
    return found[0]

"""What the group tests of a job allow for."""

from dataclasses import dataclass

import pandas as pd

from trajecta.analyses.connectivity_states.spec import StatesSpec
from trajecta.connectivity.nuisances import as_design, read_nuisances
from trajecta.connectivity.people import site_column
from trajecta.connectivity.states.group_tests import LinearModel
from trajecta.io.tables.table import Table


@dataclass
class Adjustment:
    by_site: bool
    others: pd.DataFrame  # all else that the tests allow for
    usual: pd.DataFrame  # age, sex and motion, whether or not they do

    def model(self, people: pd.DataFrame) -> LinearModel:
        sites = people["site"] if self.by_site else people["site"].str[:0]
        return LinearModel.of(people, as_design(self.others, sites), sites)

    def names(self) -> list[str]:
        others = list(self.others.columns)
        return ["site", *others] if self.by_site else others

    def about_gaps(self) -> list[str]:
        return [
            f"{name!r} is missing for {count} of {len(self.others)} people, in whom the tests "
            "cannot allow for it."
            for name, count in self.others.isna().sum().items()
            if count
        ]


def choose_adjustment(dataset: Table, people: pd.DataFrame, spec: StatesSpec) -> Adjustment:
    usual, has_sites = read_nuisances(dataset, people, None), people["site"].nunique() > 1
    if spec.adjust_for is None:
        return Adjustment(has_sites, usual.loc[:, usual.nunique() > 1], usual)
    site = site_column(dataset, spec)
    others = [name for name in spec.adjust_for if dataset.summary.find(name) != site]
    # A group that is a site of its own would be a finding about that site, whatever the spec says.
    is_a_site = Adjustment(True, usual[[]], usual).model(people).inseparable()
    by_site = has_sites and (len(others) < len(spec.adjust_for) or bool(is_a_site))
    return Adjustment(by_site, read_nuisances(dataset, people, others), usual)

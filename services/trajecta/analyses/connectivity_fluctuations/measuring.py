"""From time courses or images to each scan's dependence within the networks."""

from trajecta.analyses.connectivity_fluctuations.result import Members
from trajecta.analyses.connectivity_fluctuations.spec import LEAST_WINDOWS, FluctuationsSpec
from trajecta.connectivity.fluctuations.features import Dependence, dependence, signals_of
from trajecta.connectivity.fluctuations.networks import network_columns
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.study import Study, read_study
from trajecta.control import Control
from trajecta.errors import InputError, some
from trajecta.io.dataset import ScanDataset
from trajecta.io.scans.dataset import TimeCourses
lazy from trajecta.connectivity.extraction import Images, network_signals


def measure_study(
    dataset: ScanDataset, spec: FluctuationsSpec, control: Control
) -> tuple[Study[Dependence], dict[str, Members]]:
    """The networks of images have no members to list."""
    lengths, members = sorted(set(spec.windows)), dict[str, Members]()
    if isinstance(dataset, TimeCourses):
        study, members = _of_courses(dataset, spec, lengths, control)
    else:
        images = Images(dataset, spec)
        signals = network_signals(images, spec.completed_networks(dataset.summary), control)
        study = images.study([dependence(each, lengths) for each in signals])
    windows = study.scans["samples"] // lengths[-1]
    words = f"with fewer than {LEAST_WINDOWS} windows of {lengths[-1]} uncensored samples"
    return study.without(windows < LEAST_WINDOWS, "censored", words), members


def _of_courses(
    dataset: TimeCourses, spec: FluctuationsSpec, lengths: list[int], control: Control
) -> tuple[Study[Dependence], dict[str, Members]]:
    scans = spec.scans(dataset.summary)
    columns = {name: network_columns(name, each, scans) for name, each in spec.networks.items()}
    needs = [part for parts in columns.values() for part in parts if part]
    study = read_study(
        dataset, spec, control.between(0, 0.5), [at for part in needs for at in part], needs
    )
    kept = {
        name: [[at for at in part if study.has_signal[at]] for part in parts]
        for name, parts in columns.items()
    }
    empty = [
        name
        for name, (seed, others) in kept.items()
        if not (others and (seed if columns[name][0] else others[1:]))
    ]
    if empty:
        message = f"Network {some(empty)} is left without a seed or without regions."
        raise InputError(" ".join([message, *study.warnings]), field="networks")

    def measure(scan: Recording) -> Dependence:
        courses = scan.values[scan.kept]
        return dependence(
            {name: signals_of(courses, *parts) for name, parts in kept.items()}, lengths
        )

    members = {
        name: Members(
            seed=[study.regions[at].name for at in seed],
            regions=[study.regions[at].name for at in others],
        )
        for name, (seed, others) in kept.items()
    }
    return study.with_data(control.between(0.5, 1).map(measure, study.data)), members

"""The first step: cleaned time courses, their frames, and the features that need no states."""

import itertools

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_states import artifacts
from trajecta.analyses.connectivity_states.options import Classify
from trajecta.analyses.connectivity_states.spec import Work
from trajecta.analysis import kept_table
from trajecta.arrays import Ints
from trajecta.connectivity.adjustment import Adjustment, choose_adjustment
from trajecta.connectivity.head_motion import about_motion, compare_motion
from trajecta.connectivity.nuisances import read_nuisances
from trajecta.connectivity.options import columns_of
from trajecta.connectivity.people import about_lengths, about_sessions, halves, shared_sessions
from trajecta.connectivity.record import participants_table, record_scans
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.states import features
from trajecta.connectivity.states.frames import kept_samples, leading_eigenvectors
from trajecta.connectivity.study import Study, read_study, with_complete_regions
from trajecta.connectivity.windows import (
    Window,
    about_window,
    fisher_z,
    plan_windows,
    slide,
    with_lasso,
)
from trajecta.errors import InputError
from trajecta.io.dataset import ScanDataset
from trajecta.io.scans.dataset import TimeCourses
from trajecta.io.tables.table import Table
from trajecta.statistics.validation import by_person, site_folds, stratified_folds
lazy from trajecta.connectivity.extraction import Images, region_courses


def prepare_study(work: Work) -> pd.DataFrame:
    """Saves all that the later steps load, and returns the people."""
    spec, dataset = work.spec, work.scans(work.spec.required_dataset())
    study, tables = _read(work, dataset)
    if study.has_signal.sum() < 3:
        raise InputError(" ".join(["States need three regions.", *study.warnings]), field="dataset")
    study, windows = plan_windows(study, spec) if spec.needs_windows else (study, [])
    people, record = study.people, record_scans(spec, dataset, study)
    joined = map(Recording.join, study.by_session())
    recordings = [each._replace(values=each.values[:, study.has_signal]) for each in joined]
    adjustment = choose_adjustment(dataset.participants, study, spec)
    if options := spec.validation(record.groups):
        spec.check_folds(
            options, spec.scans(dataset.summary).model_copy(update={"groups": record.groups})
        )
        shared, people["fold"] = shared_sessions(people), -1
        people.loc[shared, "fold"] = by_person(
            people[shared], lambda each: _folds(each, options, spec.seed)
        )
    work.save(artifacts.PEOPLE, people)
    work.save(artifacts.ADJUSTMENT, adjustment)
    work.save(artifacts.RECORDINGS, artifacts.Recordings.of(recordings))
    windows = with_lasso(windows, recordings, spec, work.control.between(0.4, 0.5))
    baselines = _save_frames(work, people, recordings, windows)
    if options:
        baselines |= _connectivity(recordings, options, spec.fisher_z)
        baselines |= _without_brains(dataset.participants, study, adjustment, options)
        work.save(artifacts.BASELINES, list(baselines))
        for kind, values in baselines.items():
            work.save(artifacts.BASELINE.of(kind), values)

    tables["participants"] = participants_table(dataset, study, spec)
    tables["motion"] = compare_motion(dataset.participants, study)
    for name, table in (tables := {n: each for n, each in tables.items() if len(each)}).items():
        work.save(kept_table(name), table)
    warnings = spec.about_reading(spec.scans(dataset.summary)) + study.warnings
    warnings += about_lengths(people, spec) + about_window(people, spec) * spec.needs_windows
    warnings += adjustment.warnings(people) + (
        about_motion(tables["motion"]) if "motion" in tables else []
    )
    warnings += about_sessions(people)
    regions = list(itertools.compress(study.regions, study.has_signal))
    prepared = artifacts.Prepared(
        regions, record, windows, list(tables), dataset.summary.sha256, warnings
    )
    work.save(artifacts.PREPARED, prepared)
    return people


def _read(work: Work, dataset: ScanDataset) -> tuple[Study[Recording], dict[str, pd.DataFrame]]:
    spec, control = work.spec, work.control.between(0, 0.4)
    scans = spec.scans(dataset.summary)
    if isinstance(dataset, TimeCourses):
        return read_study(dataset, spec, control, columns_of(spec.keep, scans) or None), {}
    assert spec.regions is not None
    recordings, names = region_courses(images := Images(dataset, spec), spec.regions, control)
    known = scans.model_copy(update={"regions": len(names), "region_names": names})
    used = columns_of(spec.keep, known) or range(len(names))
    spec.check_size(scans, len(used), work)
    study = with_complete_regions(images.study(recordings), scans, names, used)
    return study, {} if images.components is None else {"components": images.components}


def _folds(people: pd.DataFrame, options: Classify, seed: int) -> Ints:
    is_high = halves(people, np.ones(len(people), bool))
    if options.folds == "by_site":
        return site_folds(is_high, people["site"])
    return stratified_folds(is_high, people["site"], options.folds, seed)


def _save_frames(
    work: Work, people: pd.DataFrame, recordings: list[Recording], windows: list[Window]
) -> dict[str, np.ndarray]:
    """Returns the concatenated windows, if those are to be classified."""
    spec, tr, found = work.spec, people["tr"].fillna(1).to_numpy(), {}
    kinds = {method.frames for method in spec.methods}
    if kinds - {"windows"}:
        values, index = kept_samples(recordings, tr)
        work.save(artifacts.FRAMES.of("samples"), values)
        work.save(artifacts.INDEX.of("samples"), index)
    if "phases" in kinds:
        vectors = [each.by_run(leading_eigenvectors).values[each.kept] for each in recordings]
        work.save(artifacts.FRAMES.of("phases"), np.concatenate(vectors, dtype=np.float32))
    if spec.needs_windows:
        values, index = slide(windows, recordings, tr, work.control.between(0.5, 0.9))
        work.save(artifacts.FRAMES.of("windows"), values)
        work.save(artifacts.INDEX.of("windows"), index)
        normalised = {
            artifacts.clustered_by(each): each for each in spec.methods if each.normalises
        }
        for artifact, method in normalised.items():
            work.save(artifact, method.chosen_distance().normalise(values))
        if spec.classify and "concatenated" in spec.classify.features:
            found["concatenated"] = features.concatenated(values, index["person"].to_numpy())
    return found


def _connectivity(
    recordings: list[Recording], options: Classify, is_fisher_z: bool
) -> dict[str, np.ndarray]:
    """Over the whole scan. The tangent space is that of each training set, so it comes later."""
    squares = np.array([each.correlations() for each in recordings], np.float32)
    edges = squares[:, *np.triu_indices(squares.shape[1], 1)]
    found = {"static": fisher_z(edges) if is_fisher_z else edges}
    return found | ({"tangent": squares} if "tangent" in options.features else {})


def _without_brains(
    dataset: Table, study: Study[Recording], adjustment: Adjustment, options: Classify
) -> dict[str, np.ndarray]:
    """What could tell people apart without a look at their scans."""
    found, named, sites = {}, options.covariates, study.people["site"]
    covariates = adjustment.others if named is None else read_nuisances(dataset, study, named, None)
    if covariates.size:
        found["covariates"] = pd.get_dummies(covariates).to_numpy(np.float64)
    if sites.nunique() > 1 and options.folds != "by_site":
        found["site"] = pd.get_dummies(sites).to_numpy(np.float64)
    return found

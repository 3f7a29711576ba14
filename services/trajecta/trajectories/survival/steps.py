"""The step that compares the survival of the selected model's clusters."""

from dataclasses import replace

from trajecta.analysis import Workspace
from trajecta.trajectories.cohort import Cohort, read_biomarker
from trajecta.trajectories.keeping import load_draft
from trajecta.trajectories.origin import choose_origin
from trajecta.trajectories.patients import Sources
from trajecta.trajectories.spec import TrajectoriesSpec
from trajecta.trajectories.survival.landmark import Study, analyse_survival
from trajecta.trajectories.survival.outcomes import Outcomes
from trajecta.trajectories.visits import read_visits


def compare(work: Workspace[TrajectoriesSpec]) -> None:
    spec, draft = work.spec, load_draft(work)
    assert spec.survival is not None
    model, saved = draft.model(), draft.saved_model()
    visits = read_visits(work.dataset(spec.required_dataset()), spec)
    choose_origin(visits)
    visits = replace(visits, spec=saved.preparation)  # with the timeline that was chosen
    study = Study(
        sources=Sources.open(visits, spec.patient_table, work.dataset),
        biomarkers={name: read_biomarker(visits, name) for name in model.biomarkers},
        outcomes=Outcomes(**work.load("outcomes")),
        cohort=Cohort.from_plain(work.load(f"cohort-{model.cohort}")),
        labels=draft.included_labels(model),
        are_references=len(saved.references) == draft.cohort.included,
    )
    survival, warnings = analyse_survival(
        work, study, saved, spec.survival, spec.covariate_options()
    )
    work.save("compared", {"survival": survival.model_dump(), "warnings": warnings})

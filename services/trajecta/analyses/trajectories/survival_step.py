"""The step that compares the survival of the selected model's clusters."""

from dataclasses import replace

from trajecta.analyses.trajectories import artifacts
from trajecta.analyses.trajectories.result import DRAFT
from trajecta.analyses.trajectories.spec import Work
from trajecta.cohort.cohort import read_biomarker
from trajecta.cohort.origin import choose_origin
from trajecta.cohort.patients import Sources
from trajecta.cohort.visits import read_visits
from trajecta.outcomes.survival.landmark import Study, analyse_survival


def compare(work: Work) -> None:
    spec, draft = work.spec, work.load(DRAFT).attach(work.load)
    assert spec.survival is not None
    model, saved = draft.model(), draft.saved_model()
    visits = read_visits(work.table(spec.required_dataset()), spec)
    choose_origin(visits)
    visits = replace(visits, spec=saved.preparation)  # with the timeline that was chosen
    study = Study(
        sources=Sources.open(visits, spec.patient_table, work.table),
        biomarkers={name: read_biomarker(visits, name) for name in model.biomarkers},
        outcomes=work.load(artifacts.OUTCOMES),
        cohort=work.load(artifacts.COHORT.of(model.cohort)),
        labels=draft.included_labels(model),
        are_references=len(saved.references) == draft.cohort.included,
    )
    compared = analyse_survival(work, study, saved, spec.survival, spec.covariate_options())
    work.save(artifacts.SURVIVAL, compared)

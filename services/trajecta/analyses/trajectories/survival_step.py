"""The step that compares the survival of one model's clusters."""

from dataclasses import replace

from trajecta.analyses.trajectories import artifacts
from trajecta.analyses.trajectories.result import DRAFT
from trajecta.analyses.trajectories.spec import Work
from trajecta.cohort.cohort import read_biomarker
from trajecta.cohort.origin import choose_origin
from trajecta.cohort.patients import Sources
from trajecta.cohort.survival.reading import read_outcomes
from trajecta.cohort.visits import read_visits
from trajecta.outcomes.survival.landmark import Study, analyse_survival


def compare(work: Work) -> None:
    spec, draft = work.spec, work.load(DRAFT).attach(work.load)
    assert spec.survival is not None
    model, saved = draft.model(), draft.saved_model()
    on_its_clock = spec.model_copy(update={"time_origin": saved.preparation.time_origin})
    visits = read_visits(work.table(spec.required_dataset()), on_its_clock)
    choose_origin(visits)
    names = dict.fromkeys(name for group in spec.sets() for name in group)
    biomarkers = {name: read_biomarker(visits, name) for name in names}
    visits = replace(visits, spec=saved.preparation)  # with the timeline that was chosen
    sources = Sources.open(visits, spec.patient_table, work.table)
    study = Study(
        sources=sources,
        biomarkers={name: biomarkers[name] for name in model.biomarkers},
        outcomes=read_outcomes(
            sources, spec.survival, [each.values for each in biomarkers.values()]
        ),
        cohort=work.load(artifacts.COHORT.of(model.cohort)),
        labels=draft.included_labels(model),
        are_references=len(saved.references) == draft.cohort.included,
    )
    compared = analyse_survival(work, study, saved, spec.survival, spec.covariate_options())
    work.save(artifacts.SURVIVAL, compared)

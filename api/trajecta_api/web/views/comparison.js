// How the clusters of two jobs overlap.
import { all, get, getForms, withQuery } from "../api.js";
import { counted, fails, h, panel, table } from "../dom.js";
import { picker } from "../form/inputs.js";
import { Slot } from "../form/slot.js";
import { jobName, jobOffer } from "./jobs.js";

const clusterName = cluster => (cluster < 0 ? "Noise" : `Group ${cluster}`);

export async function comparison(page, { id, model, other }) {
  const [forms, job, finished] = await Promise.all([getForms(), get(`jobs/${id}`), all("jobs", { status: "succeeded" })]);
  const offers = finished.filter(each => each.id !== id && forms.analyses[each.spec.analysis]["x-has-labels"]).map(each => jobOffer(each, forms));

  async function compare(chosen) {
    other = chosen;
    history.replaceState(null, "", withQuery(`#/jobs/${id}/compare`, { model, other }));
    const shown = other && await get(withQuery(`jobs/${id}/agreement`, { model, other })).then(agreement, fails);
    if (chosen !== other) return;
    page.show(`Compare ${jobName(job, forms)}`,
      h("p", {}, h("a", { href: withQuery(`#/jobs/${id}`, { model }) }, "Back to the job")),
      panel(null, h("div.field", {}, h("label", { for: "other" }, "With the job"),
        picker(new Slot("", other, undefined, compare), offers, { label: offers.length ? "Choose…" : "No other job has groups" }, { id: "other" }))),
      other && finished.find(each => each.id === other)?.spec.dataset !== job.spec.dataset && h("p.asks", {}, "The jobs used different uploads. This means something only if an id is the same patient in both."),
      shown);
  }

  await compare(other);
}

function agreement({ patients, only_in_first, only_in_second, adjusted_rand, rows, columns, counts }) {
  return panel("Agreement",
    h("p", {}, h("strong", {}, `The adjusted Rand index is ${adjusted_rand.toFixed(2).replace("-0.00", "0.00")}`), ", where 1 is the same grouping and 0 is no more agreement than by chance."),
    h("p", {}, `That is among the ${counted(patients, "patient")} who have a group in both, matched by id. ${only_in_first} have one only in this job, and ${only_in_second} only in the other.`),
    h("div.counts", {}, table(["This job, against the other’s", ...columns.map(clusterName)], rows.map((row, at) => [h("strong", {}, clusterName(row)), ...counts[at]]))),
    h("p.note.buttons", {}, "Each job numbers its groups by size, so the same number need not be the same group."));
}

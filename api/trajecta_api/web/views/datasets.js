// The uploads: finding one, seeing how it was read, using it again, and erasing it.
import { all, erase, get, getForms, withQuery } from "../api.js";
import { button, confirmed, counted, fails, h, panel, table, when } from "../dom.js";
import { aboutDataset } from "../upload.js";
import { jobRow } from "./jobs.js";
import { listing } from "./listing.js";

const KINDS = { number: "Numbers", date: "Dates", clock: "Times", visit_code: "Visit labels", text: "Text", empty: "Empty" };
const about = dataset => `${aboutDataset(dataset)} · uploaded ${when(dataset.created_at)}`;

export function datasets(page, { from, assign }) {
  const row = dataset => h("li", { id: dataset.id },
    h("div", {}, h("a", { href: `#/data/${dataset.id}` }, dataset.name || "Unnamed"), h("span.note", {}, about(dataset))),
    h("a.button.small", { href: withQuery("#/new", { dataset: dataset.id, from, assign }) }, "Analyse"));
  return listing(page, { title: "Data", path: "datasets", row, empty: "No data is stored here." });
}

export async function dataset(page, { id }) {
  const [forms, dataset, jobs] = await Promise.all([getForms(), get(`datasets/${id}`), all("jobs", { dataset: id })]);

  async function eraseIt() {
    const also = jobs.length > 0 && { label: `Also erase its ${counted(jobs.length, "job")}, whose results hold patients’ values too`, isTicked: false };
    const withJobs = await confirmed({ title: "Erase this data?", text: "That cannot be undone.", action: "Erase", also });
    if (withJobs === null) return;
    try {
      while (withJobs && jobs.length) await erase(`jobs/${jobs[0].id}`).then(() => jobs.shift());
      await erase(`datasets/${id}`);
      location.assign("#/data");
    } catch (problem) {
      draw(problem);
    }
  }

  const columns = dataset.columns.map(({ name, kind, mostly, missing, unreadable_row: row, censored }) => [
    name, mostly && mostly !== "visit_code" ? `${KINDS[mostly]}, but text in row ${row}` : KINDS[kind], missing, censored,
  ]);
  const { format, encoding, separator } = dataset.read;
  const how = [`Read as ${format}`, encoding?.replace("_", "-"), separator && `split by ${JSON.stringify(separator)}`].filter(Boolean).join(", ");
  const draw = problem => page.show(dataset.name || "Unnamed",
    h("p.note", {}, about(dataset)),
    h("div.buttons", {}, h("a.button.main", { href: `#/new?dataset=${id}` }, "Analyse"), button("Erase", eraseIt, ".danger")),
    fails(problem),
    h("div.columns", {},
      panel("How it was read", h("p.note", {}, `${how}.`), table(["Column", "Holds", "Empty cells", "Assay limits"], columns)),
      panel("Its jobs", jobs.length ? h("ul.list", {}, jobs.map(job => jobRow(job, forms))) : h("p.note", {}, "None yet."))));
  draw();
}

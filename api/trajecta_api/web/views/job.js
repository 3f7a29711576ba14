// One job: its progress, then its finding and files; and its report.
import { all, download, erase, get, getForms, post, request, withQuery } from "../api.js";
import { button, confirmed, counted, fails, h, panel } from "../dom.js";
import { Schema } from "../form/schema.js";
import { aboutJob, badge, jobName } from "./jobs.js";

const REPORTS = [["Report as a page", "html", "report.html"], ["Report for Word", "docx", "report.docx"], ["Figures", "svg", "figures.zip"]];
const ifThere = path => get(path).catch(problem => (problem.status === 404 ? null : Promise.reject(problem)));

/** Such as pbcseq-trajectories-3f2a-labels.csv. */
function fileName({ id, spec, file_name }, model, end) {
  const what = spec.name || `${file_name?.split(".")[0] ?? ""} ${spec.analysis}`;
  const words = what.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return [words.join("-").slice(0, 60), id.slice(0, 4), model, end].filter(Boolean).join("-");
}

export async function job(page, { id, model }) {
  const path = `jobs/${id}`;
  let [forms, job] = await Promise.all([getForms(), get(path)]), overview, problem;
  const schema = new Schema(forms, job.spec.analysis);
  const uploads = [job.spec.dataset, ...Object.values(job.spec).map(each => each?.dataset)].filter(Boolean);
  const datasets = (await Promise.all(uploads.map(each => ifThere(`datasets/${each}`)))).filter(each => each?.name != null);
  const dataset = datasets.find(each => each.id === job.spec.dataset);

  const earlier = job.spec.job && await ifThere(`jobs/${job.spec.job}`);

  const attempt = act => async () => {
    problem = await act().then(() => null, failure => failure);
    draw();
  };

  const cancel = attempt(async () => {
    if (await confirmed({ title: "Cancel this job?", text: "What it has done so far is lost.", action: "Cancel the job" }) !== null) job = await post(`${path}/cancel`);
  });

  const remove = attempt(async () => {
    const others = (await Promise.all(datasets.map(each => all("jobs", { dataset: each.id })))).flat().filter(each => each.id !== id);
    const label = `Also erase the patients’ data in ${datasets.map(each => each.name).join(" and ")}${others.length ? `, which ${counted(others.length, "other job")} used` : ""}`;
    const also = datasets.length > 0 && { label, isTicked: !others.length };
    const withData = await confirmed({ title: "Delete this job?", text: "Its results are erased. That cannot be undone.", action: "Delete", also });
    if (withData === null) return;
    // The data goes first where it can, so that a refusal leaves this page to say so.
    if (!job.finished_at) job = await post(`${path}/cancel`);
    while (withData && datasets.length) await erase(`datasets/${datasets[0].id}`).then(() => datasets.shift());
    await erase(path);
    location.assign("#/jobs");
  });

  const save = (label, route, end, query = {}) => button(label, attempt(() => download(withQuery(`${path}/${route}`, { model, ...query }), fileName(job, model, end))), ".small");

  function finding() {
    const { warnings } = overview, models = Object.entries(overview.models).map(([each, words]) => [each, `${each}: ${words}`]);
    const choices = [["", "The selected one"], ...models].map(([each, words]) => h("li", {}, h("a", { href: withQuery(`#/${path}`, { model: each }) }, words)));
    return [
      panel(model ? `Finding of model ${model}` : "Finding",
        overview.finding.map(each => h("p", {}, each)),
        warnings.length > 0 && [h("h3", {}, "What a reader must know"), h("ul.asks", {}, warnings.map(each => h("li", {}, schema.reworded(each))))],
        models.length > 1 && h("details", {}, h("summary", {}, "Look at another model"), h("ul", {}, choices))),
      panel("Downloads",
        h("div.buttons", {}, REPORTS.map(([label, format, end]) => save(label, "report", end, { format })), save("Result as JSON", "result", "result.json")),
        h("h3", {}, "Tables"),
        h("div.buttons", {}, overview.table_names.map(name => save(name.replaceAll("_", " "), `tables/${name}`, `${name}.csv`)))),
    ];
  }

  function state() {
    if (overview) return finding();
    if (job.error) return panel("Why it failed", fails({ detail: schema.reworded(job.error.detail) }));
    if (job.status === "cancelled") return panel(null, "This job was cancelled.");
    const doing = job.finished_at ? "Fetching the finding" : job.stage ? schema.label(job.stage) : "Waiting for a worker";
    return panel(null, h("p", { role: "status" }, `${doing}…`), h("progress", { value: job.progress, "aria-label": "Progress" }), h("p.note", {}, "You can leave this page. The job goes on."));
  }

  function draw() {
    const link = (label, href, classes = "") => h(`a.button${classes}`, { href }, label), form = schema.root;
    const settings = schema.settings(schema.withoutDefaults(job.spec)).map(([title, words]) => [title, words.replace(/[0-9a-f]{32}/g, each => (each === earlier?.id ? jobName(earlier, forms) : datasets.find(d => d.id === each)?.name ?? "erased"))]);
    const data = dataset ? h("a", { href: `#/data/${dataset.id}` }, dataset.name) : job.file_name ? `${job.file_name} (erased)` : "Sent with the job";
    page.show(jobName(job, forms),
      h("p", {}, badge({ ...job, verdict: overview ? overview.verdict : job.verdict }), " ", h("span.note", {}, aboutJob(job, forms))),
      h("div.buttons", {},
        overview && link("Open the report", withQuery(`#/${path}/report`, { model }), ".main"),
        link("Run again with a change", withQuery(dataset ? "#/new" : "#/", { dataset: dataset?.id, from: id })),
        overview && form["x-has-model"] && link("Place new patients", withQuery("#/", { assign: [id, model].filter(Boolean).join("/") })),
        overview?.table_names.includes("labels") && link("Compare with another job", withQuery(`#/${path}/compare`, { model })),
        !job.finished_at && button("Cancel", cancel),
        button("Delete", remove, ".danger")),
      fails(problem),
      h("div.columns", {}, h("div", {}, state()), panel("Settings",
        h("dl", {}, [["Data", data], ...settings].map(([title, words]) => [h("dt", {}, title), h("dd", {}, words)])),
        h("p.note.buttons", {}, "All others are at their defaults."))),
    );
  }

  for (let pause = 100; page.isShown; pause = Math.min(1.3 * pause, 2000)) {
    draw();
    if (job.finished_at) break;
    await new Promise(resolve => setTimeout(resolve, pause));
    if (page.isShown) await attempt(async () => { job = await get(path); })();
  }
  if (job.status === "succeeded") await attempt(async () => { overview = await get(withQuery(`${path}/overview`, { model })); })();
}

export async function report(page, { id, model }) {
  const path = withQuery(`jobs/${id}/report`, { model });
  const [forms, job, srcdoc] = await Promise.all([getForms(), get(`jobs/${id}`), request(path).then(response => response.text())]);
  page.show(jobName(job, forms),
    h("div.buttons", {}, h("a", { href: withQuery(`#/jobs/${id}`, { model }) }, "Back to the job"), button("Download, to print or share", () => download(path, fileName(job, model, "report.html")), ".small")),
    // In a sandbox, where it cannot reach the key.
    h("iframe", { title: "Report", sandbox: "allow-scripts allow-downloads", srcdoc }));
}

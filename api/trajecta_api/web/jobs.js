// The list of jobs, which refreshes itself while any is unfinished.
import { $, element, json, request } from "./api.js";

const rows = new Map();
let limit = 20, timer;

const complain = problem => { $("jobs-error").textContent = problem.detail; };
const button = (label, act) => element("button", { type: "button", onclick: () => act().catch(complain) }, label);
// Fetched and not linked, since a link cannot carry the key.
const download = async path => URL.createObjectURL(await (await request(path)).blob());

function actions(job) {
  const path = `/jobs/${job.id}`;
  const save = (route, name) => async () => element("a", { href: await download(`${path}/${route}`), download: name }).click();
  if (!job.finished_at) return [button("Cancel", () => request(`${path}/cancel`, { method: "POST" }).then(refresh))];
  const erase = button("Delete", async () => {
    if (confirm("Erase this job and its results?")) await request(path, { method: "DELETE" }).then(refresh);
  });
  if (job.status !== "succeeded") return [erase];
  const open = button("Open report", async () => {
    const tab = window.open();  // at once, or it would count as a pop-up
    tab.location = await download(`${path}/report`);
  });
  const labels = job.spec.control ? [] : [button("Download labels", save("labels", "labels.csv"))];
  return [open, button("Download report", save("report", "report.html")),
    button("Download for Word", save("report?format=docx", "report.docx")), ...labels, erase];
}

function show(job) {
  if (!rows.has(job.id)) rows.set(job.id, element("li"));
  const row = rows.get(job.id);
  // Rebuilt only when its status changes, so that the keyboard's focus stays where it is.
  if (row.dataset.status !== job.status) {
    const hadFocus = row.contains(document.activeElement);
    const what = job.spec.name ?? job.spec.biomarkers?.join(", ") ?? job.spec.analysis.replace("_", " ");
    row.dataset.status = job.status;
    row.replaceChildren(
      element("p", {}, element("strong", {}, what), ` · ${new Date(job.created_at).toLocaleString()} · `, element("span", { role: "status" })),
      element("progress", { hidden: Boolean(job.finished_at), ariaLabel: "Progress" }),
      element("p", { className: "error" }, job.error?.detail ?? ""),
      element("div", { className: "buttons" }, ...actions(job)),
    );
    if (hadFocus) row.querySelector("button").focus();
  }
  row.querySelector("span").textContent = job.stage ?? job.status;
  row.querySelector("progress").value = job.progress;
  return row;
}

export async function refresh() {
  let again = true;
  try {
    const page = await json(`/jobs?limit=${limit}`), list = $("jobs"), shown = page.items.map(show);
    for (const row of [...list.children]) if (!shown.includes(row)) row.remove();
    shown.forEach((row, at) => list.children[at] === row || list.insertBefore(row, list.children[at] ?? null));
    $("older").hidden = !page.next_cursor || limit >= 500;
    $("jobs-error").textContent = "";
    again = page.items.some(job => !job.finished_at);
  } catch (problem) {
    complain(problem);
    again = problem.status !== 401;
  }
  clearTimeout(timer);
  if (again) timer = setTimeout(refresh, 700);
}

export async function submit(spec) {
  const job = await json("/jobs", { method: "POST", body: JSON.stringify(spec), headers: { "Content-Type": "application/json" } });
  await refresh();
  rows.get(job.id)?.querySelector("button").focus();
}

$("older").onclick = () => { limit = Math.min(5 * limit, 500); refresh(); };

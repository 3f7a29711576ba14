// The list of jobs, and how a job is named wherever it appears.
import { getForms } from "../api.js";
import { h, when } from "../dom.js";
import { listing } from "./listing.js";

const VERDICTS = { supported: "Supported", no_evidence: "No evidence", confounded: "Confounded by follow-up" };
const STATUSES = { queued: "Waiting", running: "Running", succeeded: "Finished", failed: "Failed", cancelled: "Cancelled" };

export function jobName({ spec }, forms) {
  const { title } = forms.analyses[spec.analysis], { biomarkers } = spec;
  return spec.name || (biomarkers ? `${title} of ${biomarkers.slice(0, 3).join(", ")}${biomarkers.length > 3 ? " and others" : ""}` : title);
}

export const aboutJob = (job, forms) => [forms.analyses[job.spec.analysis].title, job.file_name, when(job.created_at)].filter(Boolean).join(" · ");
export const jobOffer = (job, forms) => ({ value: job.id, label: jobName(job, forms), note: [job.file_name, when(job.created_at)].filter(Boolean).join(", ") });

export function badge({ status, verdict, progress }) {
  const words = VERDICTS[verdict] ?? STATUSES[status] + (status === "running" ? ` ${Math.floor(100 * progress)}%` : "");
  return h(`span.badge.${verdict ?? status}`, {}, words);
}

export const jobRow = (job, forms) => h("li", { id: job.id },
  h("div", {}, h("a", { href: `#/jobs/${job.id}` }, jobName(job, forms)), h("span.note", {}, aboutJob(job, forms))), badge(job));

export async function jobs(page) {
  const forms = await getForms();
  await listing(page, { title: "Jobs", path: "jobs", row: job => jobRow(job, forms), empty: "No job has been run yet.", isChanging: job => !job.finished_at });
}

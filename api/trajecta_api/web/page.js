// From a dropped file to a spec.
import { $, element, hasKey, json, request } from "./api.js";
import { refresh, submit } from "./jobs.js";

// For each role, the likeliest names first.
const GUESSES = {
  patient: [/^(r?id|patno|naccid)$/i, /patient|subject|person|participant|record/i, /id$/i, /./],
  time: [/viscode|obstime|^days?$|^months?$|^weeks?$|^t$|^m$/i, /visit|date/i, /^time$|^years?$/i, /^age$/i],
  variable: [/^(parameter|variable|measurement_concept_id)$/i],
  value: [/^(value|value_as_number)$/i],
};
const NO_BIOMARKER = /id$|time|date|age|status|death|event|sex|gender|trt|site|^m$|^column/i;
const NETWORKS = {
  courses: '{"DMN": {"seed": [0], "regions": [1, 2]}}',
  images: '{"DMN": {"coordinates": [[1, -61, 38]], "mask": "dmn.nii.gz"}}',
};
let dataset;

const field = id => $(id).closest(".field");

async function upload(file, sheet) {
  const body = new FormData();
  body.append("file", file);
  $("job").hidden = $("columns").hidden = $("ask-sheet").hidden = true;
  $("sheet").value = "";
  $("file-error").textContent = "";
  $("read").textContent = `Reading ${file.name}…`;
  try {
    dataset = await json(sheet ? `/datasets?sheet=${encodeURIComponent(sheet)}` : "/datasets", { method: "POST", body });
  } catch (problem) {
    $("read").textContent = "";
    $("file-error").textContent = problem.detail;
    $("ask-sheet").hidden = problem.field !== "sheet";
    $("sheet").onchange = () => upload(file, $("sheet").value);
    return false;
  }
  describe(dataset);
  offer(dataset);
  return true;
}

function describe({ name, rows, columns, read, scans }) {
  const how = [read.format, read.encoding?.replace("_", "-"), read.separator && `split by ${JSON.stringify(read.separator)}`,
    read.sheet && `sheet ${read.sheet}`, read.header_row && `header in row ${read.header_row}`, read.skipped_rows && `${read.skipped_rows} rows skipped`];
  $("read").textContent = scans
    ? `${name}: ${rows} people, ${scans.regions ? `${scans.regions} regions` : "images"}, ${scans.shortest} to ${scans.longest} samples.`
    : `${name}: ${rows.toLocaleString()} rows and ${columns.length} columns (${how.filter(Boolean).join(", ")}).`;
  const cells = column => [column.name, column.kind.replace("_", " "), column.missing, column.censored].map(cell => element("td", {}, cell));
  $("columns").querySelector("tbody").replaceChildren(...columns.map(column => element("tr", {}, ...cells(column))));
  $("columns").hidden = false;
}

function choose(id, names, patterns, none) {
  $(id).replaceChildren(...(none ? [new Option(none, "")] : []), ...names.map(name => new Option(name, name)));
  $(id).value = patterns.map(pattern => names.find(name => pattern.test(name))).find(Boolean) ?? "";
}

function offer({ columns, scans }) {
  const names = columns.map(column => column.name);
  $("for-table").hidden = Boolean(scans);
  $("for-scans").hidden = !scans;
  if (scans) {
    choose("control", Object.keys(scans.groups), [/control|healthy|^(hc|cn)$/i, /./]);
    $("networks").value = scans.regions ? NETWORKS.courses : NETWORKS.images;
  } else {
    choose("patient", names, GUESSES.patient);
    choose("time", names, GUESSES.time, "(a column per visit)");
    choose("variable", names, GUESSES.variable, "(a column each)");
    choose("value", names, GUESSES.value);
    const numbers = columns.filter(column => column.kind === "number"), keys = [$("patient").value, $("time").value];
    const likely = numbers.filter(({ name, distinct }) => !keys.includes(name) && !NO_BIOMARKER.test(name) && (distinct ?? 99) > 10);
    $("biomarkers").replaceChildren(...numbers.map(column => element("label", {},
      element("input", { type: "checkbox", value: column.name, checked: column === likely[0] }), ` ${column.name}`)));
  }
  $("more").value = scans && !scans.regions ? '{"regions": {"ica": 20}}' : "";
  $("job").hidden = false;
  clearErrors();
  update();
}

function parsed(id, name) {
  try {
    return JSON.parse($(id).value.trim() || "{}");
  } catch {
    throw { field: name, detail: "This is not valid JSON." };
  }
}

function spec() {
  const more = parsed("more", "");
  if (dataset.scans) {
    const networks = field("networks").hidden ? {} : { networks: parsed("networks", "networks") };
    return { analysis: $("analysis").value, dataset: dataset.id, control: $("control").value, ...networks, ...more };
  }
  const roles = Object.keys(GUESSES).filter(role => $(role).value && !field(role).hidden);
  const biomarkers = $("names").hidden
    ? [...$("biomarkers").querySelectorAll(":checked")].map(box => box.value)
    : $("names").value.split(",").map(name => name.trim()).filter(Boolean);
  if (!biomarkers.length && !more.preset) throw { field: "biomarkers", detail: "Choose at least one biomarker." };
  const order = !field("order").hidden && $("order").value && { date_order: $("order").value };
  const own = more.preset ? {} : { columns: Object.fromEntries(roles.map(role => [role, $(role).value])), biomarkers };
  return { dataset: dataset.id, ...own, ...order, ...more };
}

function update() {
  const byName = Boolean($("variable").value) || !$("time").value;
  $("biomarkers").hidden = byName;
  $("names").hidden = !byName;
  field("value").hidden = !$("variable").value;
  field("order").hidden = dataset.columns.find(column => column.name === $("time").value)?.date_order !== "ambiguous";
  field("networks").hidden = $("analysis").value !== "connectivity_fluctuations";
  try {
    const body = JSON.stringify(spec()).replaceAll("'", "'\\''"), key = hasKey() ? ' -H "Authorization: Bearer $KEY"' : "";
    $("curl").textContent = `curl ${location.origin}/jobs${key} -H 'Content-Type: application/json' -d '${body}'`;
  } catch (problem) {
    $("curl").textContent = problem.detail;
  }
}

function clearErrors() {
  $("job-error")?.remove();
  $("job").querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
}

function showBesideField(problem) {
  const visible = [...$("job").querySelectorAll("[data-field]")].filter(each => each.offsetParent);
  const holder = visible.find(each => (problem.field ?? "").startsWith(each.dataset.field));
  const input = [...holder.querySelectorAll("input, select, textarea")].find(each => each.offsetParent);
  holder.append(element("p", { id: "job-error", className: "error", role: "alert" }, problem.detail));
  input?.setAttribute("aria-describedby", "job-error");
  input?.setAttribute("aria-invalid", "true");
  input?.focus();
}

async function runExample({ analysis, file, spec }) {
  try {
    if (!await upload(new File([await (await request(`/examples/${analysis}`)).blob()], file))) return;
    $("job").hidden = true;
    await submit({ ...spec, analysis, dataset: dataset.id });
  } catch (problem) {
    $("file-error").textContent = problem.detail;
  }
}

async function start() {
  const examples = await json("/examples").catch(() => []);
  $("examples").replaceChildren(...examples.map(example =>
    element("button", { title: example.title, onclick: () => runExample(example) }, example.analysis.replace("_", " "))));
  if ($("sign-in").hidden) await refresh();
}

$("file").onchange = event => event.target.files[0] && upload(event.target.files[0]);
document.ondragover = event => { event.preventDefault(); $("drop").classList.add("over"); };
document.ondragleave = () => $("drop").classList.remove("over");
document.ondrop = event => {
  event.preventDefault();
  $("drop").classList.remove("over");
  if (event.dataTransfer.files[0]) upload(event.dataTransfer.files[0]);
};
$("job").oninput = update;
$("job").onsubmit = async event => {
  event.preventDefault();
  clearErrors();
  try {
    await submit(spec());
  } catch (problem) {
    showBesideField(problem);
  }
};
$("sign-in").onsubmit = event => {
  event.preventDefault();
  sessionStorage.apiKey = $("key").value.trim();
  $("sign-in").hidden = true;
  start();
};
start();

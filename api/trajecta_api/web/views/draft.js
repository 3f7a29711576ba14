// From a dataset to a job: the form, with a look at the data that follows every change.
import { all, get, getForms, post, session, withQuery } from "../api.js";
import { h, panel, when } from "../dom.js";
import { Form } from "../form/form.js";
import { Schema } from "../form/schema.js";
import { unreadableIn } from "../form/typing.js";
import { Upload, aboutDataset } from "../upload.js";
import { jobOffer } from "./jobs.js";
import { lookView } from "./look.js";

const PAUSE = 250;  // milliseconds without a change, before the service is asked

export async function draft(page, parameters) {
  const draft = new Draft(page);
  await draft.open(parameters);
}

class Draft {
  look = null;
  problem = null;
  answered = new Set();  // suspicions that would come again, since their values are true
  methods = {};  // by analysis, for when the user goes back to it
  checked = null;  // a promise while the look is out of date

  constructor(page) {
    this.page = page;
    this.replacing = new Upload(page, () => this.draw(), dataset => this.replace(dataset));
    this.adding = new Upload(page, () => this.draw(), dataset => this.add(dataset));
    page.onFile = file => this.replacing.send(file);
  }

  async open(parameters) {
    const { dataset } = parameters;
    [this.forms, this.dataset, this.advice, this.tables, this.jobs] = await Promise.all([
      getForms(), get(`datasets/${encodeURIComponent(dataset)}`), post("drafts/suggestions", { dataset }),
      all("datasets"), get("jobs?status=succeeded&limit=500").then(page => page.items),
    ]);
    // The browser keeps the state of this entry in its history, also over a reload.
    const { analysis, spec } = history.state ?? await this.beginning(parameters);
    if (!this.advice.analyses.includes(analysis)) throw { detail: `${this.forms.analyses[analysis].title} cannot use this kind of file.` };
    this.change(spec, analysis);
  }

  async beginning({ from, assign, example }) {
    const [job, model] = assign?.split("/") ?? [];
    if (job) return { analysis: "assign", spec: { job, model } };
    if (example) return (await get("examples")).find(each => each.analysis === example);
    if (!from) return { analysis: this.advice.analyses[0], spec: this.advice.guess };
    const { spec: { analysis, dataset, ...earlier } } = await get(`jobs/${encodeURIComponent(from)}`);
    // Under a preset, a value that looks like the default may have overruled it.
    return { analysis, spec: earlier.preset ? earlier : new Schema(this.forms, analysis).withoutDefaults(earlier) };
  }

  get schema() {
    return new Schema(this.forms, this.analysis);
  }

  get whole() {
    return { analysis: this.analysis, dataset: this.dataset.id, ...this.spec };
  }

  change(spec, analysis = this.analysis) {
    Object.assign(this, { spec, analysis, problem: unreadableIn(spec), attempt: crypto.getRandomValues(new Uint32Array(4)).join("-") });
    const checked = this.checked = this.problem ? null : new Promise(resolve => setTimeout(resolve, PAUSE)).then(() => this.check(() => checked === this.checked && this.page.isShown));
    this.draw();
  }

  async check(isCurrent) {
    if (!isCurrent()) return;
    history.replaceState({ analysis: this.analysis, spec: this.spec }, "", withQuery("#/new", { dataset: this.dataset.id }));
    const [advice, look, earlier] = await Promise.allSettled([
      post("drafts/suggestions", this.whole), post("drafts/preview", this.whole), this.spec.job && get(`jobs/${encodeURIComponent(this.spec.job)}/overview`),
    ]);
    if (!isCurrent()) return;
    Object.assign(this, { advice: advice.value ?? this.advice, look: look.value && { ...look.value, suspicious: look.value.suspicious.filter(each => !this.answered.has(each.about)) }, problem: look.reason, models: earlier.value?.models, checked: null });
    this.draw();
  }

  /** The answers that the other analysis asks for too stay. */
  choose(analysis) {
    const { properties } = this.forms.analyses[analysis], { methods, ...spec } = { ...this.advice.guess, ...this.spec };
    const shared = Object.entries(spec).filter(([name]) => name in properties && analysis !== "assign");
    this.methods[this.analysis] = methods;
    this.change({ ...Object.fromEntries(shared), methods: this.methods[analysis] }, analysis);
  }

  answer(suspicion, { spec, is_final }) {
    if (is_final) this.answered.add(suspicion.about);
    this.change({ ...this.spec, ...spec });
  }

  async replace(dataset) {
    const advice = await post("drafts/suggestions", { dataset: dataset.id });
    if (!advice.analyses.includes(this.analysis)) return location.assign(withQuery("#/new", { dataset: dataset.id }));
    Object.assign(this, { dataset, advice, look: null, answered: new Set() });
    this.change(this.spec);
  }

  add(dataset) {
    this.tables.unshift(dataset);
    this.waitingSlot.set(dataset.id);
  }

  async run() {
    if (this.isRunning) return;
    this.isRunning = true;
    this.draw();
    while (this.checked && this.page.isShown) await this.checked;
    const mustAnswer = this.look?.suspicious.some(each => each.must_answer);
    const isRefused = this.problem?.field !== undefined && this.problem.status < 500;
    if (!(isRefused || mustAnswer || unreadableIn(this.spec) || this.replacing.isBusy || this.adding.isBusy)) {
      try {
        // With the same key, a request that is sent again gives the same job.
        const job = await post("jobs", this.whole, { "Idempotency-Key": this.attempt });
        return location.assign(`#/jobs/${job.id}`);
      } catch (problem) {
        this.problem = problem;
      }
    }
    this.isRunning = false;
    this.draw();
    const marked = document.getElementById("problem")?.parentElement ?? document.querySelector("[data-must-answer]");
    for (let folded = marked?.closest("details"); folded; folded = folded.parentElement.closest("details")) folded.open = true;
    marked?.querySelector("input, select, button")?.focus();
  }

  get offers() {
    const listed = names => Object.entries(names).map(([value, note]) => ({ value, label: value, note }));
    const tables = this.tables.filter(each => !each.scans && each.id !== this.dataset.id);
    return {
      ...Object.fromEntries(Object.entries(this.advice.offers).map(([kind, names]) => [kind, listed(names)])),
      chosen: (this.spec.biomarkers ?? this.advice.defaults.biomarkers ?? []).map(value => ({ value, label: value })),
      datasets: tables.map(each => ({ value: each.id, label: each.name || "Unnamed", note: when(each.created_at) })),
      jobs: this.jobs.filter(job => this.forms.analyses[job.spec.analysis]["x-has-model"]).map(job => jobOffer(job, this.forms)),
      models: listed(this.models ?? {}),
    };
  }

  /** The first of what the API says, without the field's name before it. */
  get wordedProblem() {
    if (!this.problem) return null;
    const detail = this.problem.detail.replace(/^[\w.]+: (.*?)(; [\w.]+: .*)?$/, "$1")
      .replace(/^(Field required|List should have at least 1 item.*|A table needs \w+ in the spec\.)\.?$/, "Please choose.");
    return { ...this.problem, detail: this.schema.reworded(detail) };
  }

  draw() {
    const { schema, advice, wordedProblem: problem } = this;
    const form = new Form(schema, {
      offers: this.offers, facts: advice.facts, defaults: advice.defaults, problem,
      redraw: () => this.draw(),
      upload: slot => {
        this.waitingSlot = slot;
        return this.adding.view("Upload a table", ".small");
      },
    });
    const fields = form.view(this.spec, spec => this.change(spec));
    const look = this.look
      ? lookView(this.look, (suspicion, remedy) => this.answer(suspicion, remedy), text => schema.reworded(text))
      : h("p.note", {}, problem ? "It appears once the form is complete." : "Reading…");
    const onsubmit = event => {
      event.preventDefault();
      this.run();
    };
    this.page.show(this.dataset.name || "Unnamed",
      h("div.buttons", {}, h("a.note", { href: `#/data/${this.dataset.id}` }, aboutDataset(this.dataset)), this.replacing.view("Choose another file", ".small")),
      h("form", { onsubmit },
        h("div.columns", {},
          h("div", {}, panel(null, this.analyses()), panel("Settings", fields, this.asRequest())),
          h("section.panel", { id: "look", "aria-busy": Boolean(this.checked) }, h("h2", {}, "A look at the data"), h("div", {}, look))),
        h("div.panel.run", {}, h("button.main", { "aria-disabled": this.isRunning }, "Run"), h("p.note", { role: "status" }, this.status(problem, form)))),
    );
  }

  status(problem, form) {
    if (problem) return [form.markedTitle, problem.detail].filter(Boolean).join(": ");
    if (this.checked) return "Checking…";
    return this.look.suspicious.some(each => each.must_answer) ? "Some values need your decision." : this.look.facts[0];
  }

  analyses() {
    const tile = name => h("label.tile", {},
      h("input", { type: "radio", name: "analysis", checked: name === this.analysis, onchange: () => this.choose(name) }),
      h("strong", {}, this.forms.analyses[name].title), h("span.note", {}, this.forms.analyses[name].description));
    return h("fieldset", {}, h("legend", {}, h("h2", {}, "Analysis")), h("div.tiles", {}, this.advice.analyses.map(tile)));
  }

  asRequest() {
    const body = JSON.stringify(this.whole).replaceAll("'", "'\\''"), key = session.key ? ' -H "Authorization: Bearer $KEY"' : "";
    return h("details.section", { id: "request" }, h("summary", {}, "The same for a program"),
      h("pre", {}, `curl ${new URL("jobs", location.href)}${key} -H 'Content-Type: application/json' -d '${body}'`));
  }
}

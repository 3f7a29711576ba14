// Choosing a file and sending it. Of several that are chosen, only the last counts.
import { UNREACHABLE, erase, problemOf, session, withQuery } from "./api.js";
import { button, counted, fails, h } from "./dom.js";

export class Upload {
  #latest;

  /** `redraw` is called whenever the view changes, and `done` with the dataset and its file. */
  constructor(page, redraw, done) {
    Object.assign(this, { page, redraw, done });
  }

  get isBusy() {
    return Boolean(this.#latest && !this.#latest.problem);
  }

  send(file, options = {}) {
    // What has arrived whole may be stored, so its answer is awaited, in order to erase it.
    if (this.#latest?.share < 0.9) this.#latest.request.abort();
    const request = new XMLHttpRequest(), sending = this.#latest = { file, request, share: 0 };
    const change = changes => {
      Object.assign(sending, changes);
      this.redraw();
    };
    request.upload.onprogress = event => change({ share: event.loaded / event.total });
    request.onerror = () => change({ problem: UNREACHABLE });
    request.onload = () => {
      if (request.status !== 201) return change({ problem: problemOf(request.status, request.responseText) });
      const dataset = JSON.parse(request.responseText);
      if (sending !== this.#latest) return erase(`datasets/${dataset.id}`);
      this.#latest = undefined;
      if (this.page.isShown) this.done(dataset, file);
    };
    request.open("POST", withQuery("datasets", options));
    for (const header of Object.entries(session.headers)) request.setRequestHeader(...header);
    const body = new FormData();
    body.append("file", file);
    request.send(body);
    this.redraw();
  }

  view(label, classes = "") {
    const onchange = ({ target }) => {
      if (target.files[0]) this.send(target.files[0]);
      target.value = "";  // or the same name, chosen again, would be no change
    };
    return [h(`label.upload.button${classes}`, {}, label, h("input", { type: "file", onchange })), this.#latest && this.#state(this.#latest)];
  }

  #state({ file, share, problem }) {
    if (!problem) {
      const doing = h("p.note", { role: "status" }, `${share < 1 ? "Sending" : "Reading"} ${file.name}…`);
      return h("div", {}, doing, h("progress", { value: share, "aria-label": "Sent" }));
    }
    if (!problem.choices?.length) return fails(problem);
    const choices = problem.choices.map(choice => button(choice, () => this.send(file, { [problem.field]: choice })));
    return h("div.asks", { role: "alert" }, `Which ${problem.field} of ${file.name} should be read?`, h("div.buttons", {}, choices));
  }
}

export function aboutDataset({ rows, columns, read, scans }) {
  if (scans) {
    const samples = scans.shortest < scans.longest ? `${scans.shortest} to ${scans.longest}` : scans.longest;
    return `${counted(rows, "scan")} of ${samples} samples, ${scans.regions ? `in ${scans.regions} regions` : "as images"}`;
  }
  const how = [read.sheet && `sheet ${read.sheet}`, read.header_row > 1 && `header in row ${read.header_row}`, read.skipped_rows && `${counted(read.skipped_rows, "row")} skipped`];
  return [`${counted(rows, "row")} and ${counted(columns.length, "column")}`, ...how.filter(Boolean)].join(", ");
}

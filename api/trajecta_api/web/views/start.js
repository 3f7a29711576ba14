// Choosing the data: a new file, an earlier one, or an example.
import { get, getForms, request, withQuery } from "../api.js";
import { fails, h, panel, when } from "../dom.js";
import { Upload, aboutDataset } from "../upload.js";

/** `from` is a job whose settings are to be used again, and `assign` one to place patients in. */
export async function start(page, { from, assign }) {
  const [forms, examples, recent] = await Promise.all([getForms(), get("examples"), get("datasets?limit=8")]);
  let problem;
  const address = (dataset, example) => withQuery("#/new", { dataset: dataset.id, from, assign, example });
  const upload = new Upload(page, draw, (dataset, file) => location.assign(address(dataset, file.example)));
  page.onFile = file => upload.send(file);

  async function tryExample({ analysis, file }) {
    try {
      const content = await (await request(`examples/${analysis}`)).blob();
      upload.send(Object.assign(new File([content], file), { example: analysis }));
    } catch (failure) {
      problem = failure;
      draw();
    }
  }

  function draw() {
    const earlier = recent.items.map(dataset => h("li", {}, h("div", {},
      h("a", { href: address(dataset) }, dataset.name || "Unnamed"),
      h("span.note", {}, `${aboutDataset(dataset)} · ${when(dataset.created_at)}`))));
    const tiles = examples.map(each => h("button.tile", { type: "button", onclick: () => tryExample(each) },
      h("strong", {}, forms.analyses[each.analysis].title), h("span.note", {}, each.title)));
    page.show(assign ? "Choose the new patients" : from ? "Choose data for the same settings" : "New analysis",
      h("p.note", {}, "Find groups of patients in their time series, and learn whether they are real."),
      h("section.panel.drop", {},
        h("h2", {}, "Drop a table of visits, or a zip of brain scans"),
        h("p.note", {}, "CSV, Excel, SPSS, Stata, SAS or Parquet. It stays on this service until you erase it."),
        upload.view("Choose a file", ".main")),
      earlier.length > 0 && panel("Or use an earlier upload", h("ul.list", {}, earlier), recent.next_cursor && h("a", { href: withQuery("#/data", { from, assign }) }, "All uploads")),
      !(from || assign) && panel("Or try a simulated study", fails(problem), h("div.tiles", {}, tiles)),
    );
  }

  draw();
}

// Which view an address shows. A view is a function of its `page` and the address's parameters.
import { session } from "./api.js";
import { button, fails, h, render } from "./dom.js";
import { comparison } from "./views/comparison.js";
import { dataset, datasets } from "./views/datasets.js";
import { draft } from "./views/draft.js";
import { job, report } from "./views/job.js";
import { jobs } from "./views/jobs.js";
import { signIn } from "./views/sign-in.js";
import { start } from "./views/start.js";

const VIEWS = {
  "": start, "new": draft, "jobs": jobs, "jobs/ID": job, "jobs/ID/report": report,
  "jobs/ID/compare": comparison, "data": datasets, "data/ID": dataset,
};
const PLACES = { "": "New analysis", "jobs": "Jobs", "data": "Data" };
const main = document.querySelector("main");
let current;

function navigate() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const id = path.match(/[0-9a-f]{32}/)?.[0];
  const missing = () => { throw { status: 404, detail: "There is no such page." }; };
  open(VIEWS[id ? path.replace(id, "ID") : path] ?? missing, { ...Object.fromEntries(new URLSearchParams(query)), id });
  const here = path.split("/")[0].replace("new", "");
  render(document.querySelector("nav"),
    Object.entries(PLACES).map(([place, name]) => h("a", { href: `#/${place}`, "aria-current": place === here && "page" }, name)),
    h("a", { href: "docs" }, "API"),
    session.key && button("Sign out", () => { session.signOut(); location.assign("./"); }, ".small"),
  );
}

async function open(view, parameters) {
  const page = current = {
    view,
    get isShown() { return page === current; },
    show(title, ...children) {
      if (!page.isShown) return;
      const isNew = !main.querySelector("h1");
      document.title = `${title} · Trajecta`;
      render(main, h("h1", { tabindex: -1 }, title), children);
      // To the heading, so that a second press of a key does nothing here.
      if (isNew) (main.querySelector("[autofocus]") ?? main.querySelector("h1")).focus();
    },
    onFile: null,  // for a file that is dropped
  };
  document.querySelector("dialog").close();
  main.replaceChildren();
  render(main, h("p.note", { role: "status" }, "Loading…"));
  try {
    await view(page, parameters);
  } catch (problem) {
    page.show("That did not work", fails(problem), problem.status === 404 ? h("a", { href: "#/" }, "To the start") : button("Try again", navigate));
    if (problem instanceof Error) throw problem;
  }
}

addEventListener("hashchange", navigate);
addEventListener("keyneeded", () => current.view === signIn || open(signIn, { then: navigate }));
addEventListener("dragover", event => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", event => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (event.dataTransfer.files[0]) current.onFile?.(event.dataTransfer.files[0]);
});
navigate();

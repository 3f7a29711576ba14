// A list of jobs or datasets that can be searched, and that refreshes itself while it has reason to.
import { get, withQuery } from "../api.js";
import { button, fails, h, panel } from "../dom.js";

const PAGE = 30, PAUSE = 1000;

export async function listing(page, { title, path, row, empty, isChanging = () => false }) {
  let search = "", pages = 1, asked = 0, items = [], hasMore = false, timer;

  async function refresh() {
    const own = ++asked, found = [];
    let cursor = "", problem;
    try {
      for (let done = 0; done < pages && cursor !== null; done++) {
        const answer = await get(withQuery(path, { search, limit: PAGE, cursor }));
        found.push(...answer.items);
        cursor = answer.next_cursor;
      }
    } catch (failure) {
      problem = failure;
    }
    if (own !== asked || !page.isShown) return;
    if (!problem) [items, hasMore] = [found, cursor !== null];
    draw(problem);
    clearTimeout(timer);
    if (problem || items.some(isChanging)) timer = setTimeout(refresh, PAUSE);
  }

  function oninput({ target }) {
    [search, pages] = [target.value, 1];
    refresh();
  }

  function showMore() {
    pages++;
    refresh();
  }

  const draw = problem => page.show(title, fails(problem), panel(null,
    h("input", { type: "search", placeholder: "Search by name", "aria-label": "Search by name", oninput }),
    items.length ? h("ul.list", {}, items.map(row)) : h("p.note.buttons", {}, search ? "Nothing has that name." : empty),
    hasMore && button("Show older ones", showMore)));

  await refresh();
}

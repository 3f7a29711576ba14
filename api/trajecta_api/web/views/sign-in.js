// Asking for an API key. It is kept until the tab is closed.
import { session } from "../api.js";
import { fails, h } from "../dom.js";

export function signIn(page, { then }) {
  const draw = problem => page.show("Sign in", h("form.panel.narrow", { onsubmit },
    h("div.field", {},
      h("label", { for: "key" }, "API key"),
      h("input", { id: "key", type: "password", autocomplete: "current-password", autofocus: true, required: true }),
      h("p.note", {}, "Whoever runs this service can give you one.")),
    fails(problem),
    h("div.buttons", {}, h("button.main", {}, "Sign in")),
  ));

  async function onsubmit(event) {
    event.preventDefault();
    try {
      if (await session.signIn(event.target.elements.key.value.trim())) then();
      else draw({ detail: "That key is wrong." });
    } catch (problem) {
      draw(problem);
    }
  }

  draw(session.key && { detail: "Your key is no longer valid." });
}

// The look at the data, beside the form.
import { chart } from "../chart.js";
import { button, counted, h } from "../dom.js";

/** `answer` takes a suspicion and its remedy, and `reworded` puts a warning in the form's words. */
export function lookView({ facts, suspicious, left_out, warnings, plots }, answer, reworded) {
  const suspicion = each => h("div.asks", { "data-must-answer": each.must_answer }, each.sentence,
    h("div.buttons", {}, each.remedies.map(remedy => button(remedy.label, () => answer(each, remedy), ".small"))));
  const leftOut = ({ reason, count, names }) => h("details", {},
    h("summary", {}, `Left out: ${counted(count, "person", "people")} with ${reason}`),
    h("p.note", {}, names.join(", "), count > names.length && ` and ${count - names.length} more`));
  const hasLeftOut = plots.some(plot => plot.traces.some(trace => trace.is_left_out));
  return [
    suspicious.map(suspicion),
    facts.map(fact => h("p", {}, h("strong", {}, fact))),
    left_out.map(leftOut),
    warnings.length > 0 && h("ul.note", {}, warnings.map(warning => h("li", {}, reworded(warning)))),
    plots.map(chart),
    plots.length > 1 && h("p.note", {}, "The plots show a random sample of the patients.", hasLeftOut && " Those in orange would be left out."),
  ];
}

// A preview's plot, as SVG.
import { h } from "./dom.js";

const WIDTH = 420, HEIGHT = 210, LEFT = 44, RIGHT = 14, TOP = 8, BOTTOM = 36;

/** Places values between two pixels, and has a few round ones as `ticks`. */
function scale(values, from, to) {
  const low = Math.min(...values), span = Math.max(...values) - low || 1;
  const power = 10 ** Math.floor(Math.log10(span / 5));
  const step = power * [1, 2, 5, 10].find(each => span / (each * power) <= 5);
  const ticks = [];
  for (let at = Math.ceil(low / step); at * step <= low + span; at++) ticks.push(Number((at * step).toPrecision(12)));
  return Object.assign(value => Math.round(10 * (from + (to - from) * (value - low) / span)) / 10, { ticks });
}

const label = tick => tick.toLocaleString("en", { notation: Math.abs(tick) >= 1e5 ? "compact" : "standard", maximumSignificantDigits: 6 });

export function chart({ title, kind, x: xTitle, traces }) {
  if (!traces.length) return null;
  const x = scale(traces.flatMap(trace => trace.x), LEFT, WIDTH - RIGHT);
  const y = scale(traces.flatMap(trace => trace.y), HEIGHT - BOTTOM, TOP);
  const paths = traces.map(trace => {
    const points = trace.x.map((each, at) => `${x(each)} ${y(trace.y[at])}`);
    const areDots = kind === "dots" || points.length === 1;
    const d = areDots ? points.map(point => `M${point}h0`).join("") : `M${points.join("L")}`;
    return h("path", { d, "stroke-width": areDots ? 3 : 1, class: trace.is_left_out && "left-out" }, h("title", {}, trace.name));
  });
  return h("figure", {}, h("figcaption", {}, title),
    h("svg.chart", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
      x.ticks.map(tick => [
        h("line", { x1: x(tick), x2: x(tick), y1: TOP, y2: HEIGHT - BOTTOM + 4 }),
        h("text", { x: x(tick), y: HEIGHT - BOTTOM + 16, "text-anchor": "middle" }, label(tick)),
      ]),
      kind === "lines" && y.ticks.map(tick => h("text", { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end" }, label(tick))),
      h("text", { x: (LEFT + WIDTH - RIGHT) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, xTitle),
      paths,
    ));
}

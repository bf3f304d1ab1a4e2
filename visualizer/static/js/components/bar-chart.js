// Draws one goal's counts as bars. The server lays them out, and the report writes the same markup.

import { clamp, h, percent, put, setStyle } from "../dom.js";
import { number } from "../format.js";

const GAP_WORDS = { unwatched: "not watched", partly: "partly watched" };

function readingOf({ values, gaps }, index) {
  const gap = gaps.find(({ first, length }) => index >= first && index < first + length);
  return [values[index] != null && number(values[index]), GAP_WORDS[gap?.kind]].filter(Boolean).join(", ");
}

export function barChart({ by, names, ticks }, series) {
  const { goal, total, top, values, gaps } = series;
  const place = (first, length = 1) => ({ "--at": percent(first / values.length), "--span": percent(length / values.length) });
  const cursor = h("i.cursor", { hidden: true });
  const reading = h("p.reading.soft.small");

  function point({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    const index = clamp(Math.floor(((clientX - left) / width) * values.length), 0, values.length - 1);
    setStyle(cursor, place(index));
    cursor.hidden = false;
    put(reading, `${names[index]}: `, h("strong", readingOf(series, index)));
  }

  function leave({ pointerType }) {
    // A finger leaves when it lifts, and its reading should stay.
    if (pointerType !== "mouse") return;
    cursor.hidden = true;
    put(reading);
  }

  const plot = h(".plot", { onpointerdown: point, onpointermove: point, onpointerleave: leave },
    gaps.map(({ first, length, kind }) => h(`i.gap.${kind}`, { style: place(first, length) })),
    cursor,
    values.map((value, index) => value > 0 && h("i.column", { style: { ...place(index), "--height": percent(value / top) } })));
  return h("figure.card.padded.bar-chart",
    h("figcaption", h("h2", goal), h("p.total", total == null ? "Not watched" : number(total)), reading),
    h(".bars", { role: "img", "aria-label": `${goal} by ${by}. The table below has the numbers.` },
      h(".scale", [top, top / 2, 0].map((value) => h("span", number(value)))),
      plot,
      h(".ticks", ticks.map(([index, label]) => h("span", { style: place(index) }, label)))));
}

/** Explains the kinds of hatching that the charts have. */
export function gapLegend({ series }) {
  const kinds = Object.keys(GAP_WORDS).filter((kind) => series.some(({ gaps }) => gaps.some((gap) => gap.kind === kind)));
  return kinds.length > 0 && h("ul.row.gap-legend", kinds.map((kind) => h("li", h(`i.gap.${kind}`), GAP_WORDS[kind])));
}

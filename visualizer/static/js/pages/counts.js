// The summary, and each goal's incidents by the hour, day, week or month: as charts, as a table and as CSV.

import { get, latestOnly, withQuery } from "../api.js";
import { barChart, gapLegend } from "../components/bar-chart.js";
import { icon } from "../components/icons.js";
import { rangeChoice } from "../components/time-range.js";
import { asOptions, choice, empty, heading, load, nothingWatched, notices } from "../components/widgets.js";
import { h } from "../dom.js";
import { codeAsWords, number } from "../format.js";
import { link, saveQuery } from "../router.js";

const UNITS = ["hour", "day", "week", "month"];

function summaryCard({ title, text }, { camera, goal, label, since, until }) {
  return h("section.card.padded.summary", { "aria-label": "Summary" },
    h(".row", h("h2", title),
      !since && !until && h("span.badge", "latest day only"),
      (camera || goal || label) && h("span.badge", "all cameras and goals")),
    text.split("\n").map((line) => h("p", line)));
}

/** Each row leads to its own time: an hour to its incidents, and anything longer to its finer counts. */
function table({ by, names, series }, rows, { camera, goal, label }) {
  const page = by === "hour" ? "incidents" : "counts";
  const line = ({ start, end, watched }, index) => h("tr",
    h("th", { scope: "row" }, h("a", { href: link([page], { camera, goal, label, since: start, until: end }) }, names[index])),
    series.map(({ values }) => (values[index] == null ? h("td.number.soft", "not watched") : h("td.number", number(values[index])))),
    h("td.number.soft", `${+(watched * 100).toFixed(1)}%`));
  return h(".card.padded.counts-table", { role: "region", "aria-label": "The counts as a table", tabindex: 0 },
    h("table",
      h("thead", h("tr",
        h("th", { scope: "col" }, codeAsWords(by)),
        [...series.map((each) => each.goal), "Watched"].map((name) => h("th.number", { scope: "col" }, name)))),
      h("tbody", rows.map(line))));
}

export async function countsPage({ query, overview, signal }) {
  const [summary, body] = [h("div"), h(".stack")];
  const [nextSummary, nextCounts] = [latestOnly(signal), latestOnly(signal)];
  const download = h("a.button", { download: "", hidden: true }, icon("report"), "Download CSV");

  async function counts() {
    const requestSignal = nextCounts();
    const { charts, rows, notes } = await get("counts", query, requestSignal).catch((error) => {
      download.hidden ||= !requestSignal.aborted;
      throw error;
    });
    Object.assign(download, { hidden: !rows.length, href: withQuery("api/counts.csv", { ...query, by: charts.by }) });
    units.options[0].text = query.by || !rows.length ? "Automatic" : `Automatic: by ${charts.by}`;
    if (!rows.length) return [notices(notes), empty("Nothing to count", "No goal was watched for then. Widen the time.")];
    return [
      notices([...overview.warnings, ...notes]),
      gapLegend(charts),
      h(".bar-charts", charts.series.map((series) => barChart(charts, series))),
      table(charts, rows, query),
    ];
  }

  function change(filters) {
    saveQuery(Object.assign(query, filters));
    const { since, until } = query;
    return Promise.all([
      load(summary, async () => summaryCard(await get("summary", { since, until }, nextSummary()), query)),
      load(body, counts),
    ]);
  }

  const about = "How often each goal fired, and when nothing was watching.";
  if (!overview.cameras.length && !overview.goals.length) return [heading("Counts", about), nothingWatched("Nothing to count yet")];
  const filter = (key, label, names) => (names.length > 1 || query[key]) &&
    choice(label, [["", `All ${key}s`], ...asOptions(names)], query[key], (value) => change({ [key]: value }));
  const units = choice("Count by", [["", "Automatic"], ...UNITS.map((unit) => [unit, `By ${unit}`])], query.by, (by) => change({ by }));
  await change({});
  return [
    heading("Counts", about,
      filter("camera", "Camera", overview.cameras), filter("goal", "Goal", overview.goals), filter("label", "Label", overview.labels),
      rangeChoice(query, change), units, download),
    h(".stack", summary, body),
  ];
}

// Asks before a report is downloaded, and says first what it will hold.

import { get, withQuery } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { current } from "../router.js";
import { load } from "./widgets.js";

/** Returns the query for the incidents that the open page is about. */
function selection() {
  const { parts: [page = "incidents", part], query: { camera, goal, label, mark, pinned, since, until } } = current();
  if (page === "incidents" && part) return part.startsWith("visit_") ? { visit: part } : { incident: part };
  if (page === "cameras") return { camera: part };
  return page === "timeline" ? { camera } : { camera, goal, label, mark, pinned, since, until };
}

function scopeView({ total, listed, tallied, words, funnel }) {
  const chosen = words.join(" · ") || "all cameras and goals, over all time";
  return [
    h("p", h("strong", listed < total ? `The newest ${number(listed)} of ${counted(total, "incident")}` : counted(total, "incident"))),
    h("p", chosen[0].toUpperCase() + chosen.slice(1)),
    tallied > 0 && h("p.soft.small", `Charts hold ${number(tallied)} more, of goals that are only counted.`),
    h("p.soft.small", `One HTML file that opens anywhere${funnel ? ", with the funnel. The filters of the open page choose what goes in" : ""}.`),
  ];
}

export function offerReport() {
  const wanted = selection();
  const address = (media) => withQuery("api/report", { ...wanted, media });
  const scope = h(".stack.tight", { role: "status" }, h("p.soft", "Counting…"));
  const download = h("a.button.primary", { href: address(), download: "", hidden: true, onclick: () => dialog.close() }, "Download");
  const onchange = (event) => (download.href = address(event.target.checked || null));
  const dialog = h("dialog.card", { "aria-label": "Export a report", onclose: () => dialog.remove() },
    h(".stack.tight",
      h("h2", "Export a report"),
      scope,
      h("label.row", h("input", { type: "checkbox", onchange }), "Include pictures and clips"),
      h(".row", download, h("button", { onclick: () => dialog.close() }, "Cancel"))));
  load(scope, async () => {
    const found = await get("report/scope", wanted);
    download.hidden = false;
    return scopeView(found);
  });
  addEventListener("hashchange", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
}

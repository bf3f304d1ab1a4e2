// The address holds the page and its filters, so that any view can be linked to and gone back to.

import { withQuery } from "./api.js";

export const link = (parts, query) => withQuery(`#/${parts.map(encodeURIComponent).join("/")}`, query);

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function current() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  return { parts: path.split("/").filter(Boolean).map(decoded), query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Notes the filters in the address, without drawing the page again. */
export function saveQuery(query) {
  history.replaceState(history.state, "", link(current().parts, query));
}

// What is being shown, and the names for the filters. It is kept fresh, so that no page waits for it.

import { get, poll } from "./api.js";
import { showStatus } from "./parts/tools.js";

let known;

async function refresh() {
  known = await get("overview").catch((error) => {
    known = null;
    showStatus({ lost: error.status !== 401, locked: error.status === 401 });
    throw error;
  });
  showStatus(known);
  return known;
}

export const overview = async () => (known?.cameras.length ? known : refresh());

poll(5, null, refresh);

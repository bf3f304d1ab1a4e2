// Keeps the server's overview fresh, so that no page waits for it: the status, the time zone and the filters' names.

import { get, poll } from "./api.js";
import { showStatus, showTimezone } from "./components/toolbar.js";
import { setTimezone } from "./format.js";

let known, timezone;

async function refresh() {
  known = await get("overview").catch((error) => {
    known = null;
    showStatus({ lost: error.status !== 401, locked: error.status === 401 });
    throw error;
  });
  showStatus(known);
  const before = timezone;
  showTimezone((timezone = setTimezone(known)));
  // A watch may start, or reload its config, while a page is open.
  if (before !== undefined && before !== timezone) dispatchEvent(new Event("timezonechange"));
  return known;
}

export const overview = async () => (known?.cameras.length ? known : refresh());

poll(5, null, refresh);

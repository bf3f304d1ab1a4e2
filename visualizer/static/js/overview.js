// Keeps the server's overview fresh, so that no page waits for it: the status, the time zone and the filters' names.

import { get, poll } from "./api.js";
import { showPreparing } from "./components/preparing.js";
import { showStatus, showTimezone } from "./components/toolbar.js";
import { setTimezone } from "./format.js";

const USUAL_MS = 5000;
const EAGER_FOR_MS = 10_000;
let known, timezone, locked, askedAt = 0, eagerUntil = 0;

/** A token may be set or changed, or the sign-in may expire, while a page is open. */
function noteLocked(now) {
  const before = locked;
  locked = now;
  if (before === false && now) dispatchEvent(new Event("signedout"));
}

async function refresh() {
  askedAt = Date.now();
  known = await get("overview").catch((error) => {
    known = null;
    showStatus({ lost: error.status !== 401, locked: error.status === 401 });
    showPreparing({});
    if (error.status === 401) noteLocked(true);
    throw error;
  });
  noteLocked(false);
  showStatus(known);
  showPreparing(known);
  if (known.preparing) refreshSoon();
  const before = timezone;
  showTimezone((timezone = setTimezone(known)));
  // A watch may start, or reload its config, while a page is open.
  if (before !== undefined && before !== timezone) dispatchEvent(new Event("timezonechange"));
  return known;
}

export const overview = async () => (known?.cameras.length ? known : refresh());

/** Asks each second for a while, as after a change to the config. */
export const refreshSoon = () => void (eagerUntil = Date.now() + EAGER_FOR_MS);

poll(1, null, async () => (Date.now() < eagerUntil || Date.now() - askedAt >= USUAL_MS - 100) && refresh());

// Talks to the server. Every address is relative, so the pages work under any path prefix.

class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

async function request(address, options) {
  const response = await fetch(address, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new ApiError("Percept does not answer. Is it still running?", 0);
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(problem.error ?? `The server answered ${response.status}.`, response.status);
}

export const get = (path, query, signal) => request(withQuery(`api/${path}`, query), { signal });

export const send = (method, address, body, signal) =>
  request(address, { method, signal, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });

export const upload = (address, file, signal) =>
  request(address, { method: "POST", signal, body: file, headers: { "Content-Type": "application/octet-stream" } });

/** Repeats a task while the tab shows, until the signal aborts. A failure is ignored, and the next run tries again. */
export async function poll(seconds, signal, task) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    if (signal?.aborted) return;
    if (!document.hidden) await task().catch(() => {});
  }
}

/** Gives a fresh signal on each call and aborts the one before, so a slow answer never replaces a newer one. */
export function latestOnly(pageSignal) {
  let current;
  return () => {
    current?.abort();
    current = new AbortController();
    return AbortSignal.any([pageSignal, current.signal]);
  };
}

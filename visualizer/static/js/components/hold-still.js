// Keeps a click that was meant for one row of a list off the row that takes its place.

const DOUBLE_CLICK_MS = 500;
const holds = new WeakMap();

/** Makes an element deaf to clicks and keys while `task` changes it, and for as long as a double click after. */
export async function holdStill(element, task) {
  holds.set(element, (holds.get(element) ?? 0) + 1);
  element.inert = true;
  // A double click that lands on nothing would select the nearest word.
  const selectNothing = (event) => event.detail > 1 && event.preventDefault();
  addEventListener("mousedown", selectNothing);
  try {
    return await task();
  } finally {
    await new Promise((resolve) => setTimeout(resolve, DOUBLE_CLICK_MS));
    removeEventListener("mousedown", selectNothing);
    holds.set(element, holds.get(element) - 1);
    element.inert = holds.get(element) > 0;
  }
}

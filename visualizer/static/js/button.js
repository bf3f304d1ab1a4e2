// The page that a notification's link opens. It needs no token, and acts only when its button is pressed.

import { send } from "./api.js";
import { h, put } from "./dom.js";

const token = location.search.slice(1);
const [question, label] = token.startsWith("snooze.")
  ? ["Hold alarms for a while?", "Snooze"]
  : ["Was that a false alarm?", "Mark it as a false alarm"];
const answer = h("p", { role: "status" });
const button = h("button.primary", { onclick: press }, label);

async function press() {
  button.disabled = true;
  const { text } = await send("POST", `../act/${encodeURIComponent(token)}`, {}).catch((error) => {
    button.disabled = error.status > 0;
    return { text: error.message };
  });
  put(answer, text);
}

put(document.getElementById("main"), h("section.card.padded.stack", h("h1", question), h(".row", button), answer));

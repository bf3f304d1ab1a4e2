// The set-up: the lists of what the config holds, and a form for each kind of entry.

import { get } from "../api.js";
import { empty } from "../components/widgets.js";
import { h, put } from "../dom.js";
import { cameraForm } from "../setup/camera.js";
import { channelForm } from "../setup/channel.js";
import { goalForm } from "../setup/goal.js";
import { setupLists } from "../setup/lists.js";
import { signIn } from "./sign-in.js";

const FORMS = new Map([["camera", cameraForm], ["goal", goalForm], ["channel", channelForm]]);

export async function setupPage(visit) {
  const page = h("div");

  async function show() {
    try {
      const setup = await get("setup", {}, visit.signal);
      const view = setup.cameras.length ? FORMS.get(visit.parts[0]) ?? setupLists : cameraForm;
      put(page, view(setup, visit, show));
    } catch (error) {
      if (![400, 403, 409].includes(error.status)) throw error;
      if (error.status === 403) put(page, signIn(show, { toSetUp: true }));
      else put(page, empty(error.status === 400 ? "The config file needs mending" : "Nothing to set up", error.message, h("button", { onclick: show }, "Try again")));
    }
  }

  await show();
  return page;
}

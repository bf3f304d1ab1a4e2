// Shows one artifact of evidence: a picture, a clip, a drawn path, or why there is none.

import { h, put } from "../dom.js";
import { foot, Viewport } from "./viewport.js";

export const evidenceAddress = ({ handle }) => `api/evidence/${encodeURIComponent(handle)}`;

export function evidenceView(evidence, incident) {
  const viewport = new Viewport();
  if (!evidence || evidence.failure) {
    viewport.draw({}, incident.box ? [{ box: incident.box }] : []);
    put(viewport.caption, evidence ? [h("strong", evidence.pending ? "to come" : evidence.failure), evidence.detail] : "No evidence was kept.");
  } else if (evidence.drawing) {
    const { zone, line, box, path } = evidence.drawing;
    const shapes = { zones: zone ? { "": zone } : {}, lines: line ? { "": line } : {} };
    viewport.draw(shapes, box ? [{ box, name: incident.subject, trail: path.map((step) => foot(step.box)) }] : []);
  } else if (evidence.media_type.startsWith("video/")) {
    const onerror = ({ target }) =>
      target.replaceWith(h("p.notice", "This browser can't play the clip. Download it instead."));
    return h("video", { src: evidenceAddress(evidence), controls: true, autoplay: true, playsinline: true, onerror });
  } else {
    viewport.show(evidenceAddress(evidence), `${incident.goal} on ${incident.camera}`);
  }
  return viewport.element;
}

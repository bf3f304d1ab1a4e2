// The icons, as SVG paths.

import { svg } from "../dom.js";

const PATHS = {
  cameras: "M3 6h12v12H3zM15 10.500l6-3.500v10l-6-3.500",
  incidents: "M12 3l9 9-9 9-9-9zM12 8.500v4M12 15.500v.01",
  questions: "M12 3a9 9 0 100 18 9 9 0 000-18zM9.500 9.500a2.500 2.500 0 114 2c-1 .700-1.500 1.200-1.500 2M12 16.500v.01",
  memory: "M4 6c0-4 16-4 16 0s-16 4-16 0v12c0 4 16 4 16 0V6M4 12c0 4 16 4 16 0",
  search: "M10.500 4a6.500 6.500 0 100 13 6.500 6.500 0 000-13zM15.500 15.500L20 20",
  find: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M11.500 8a3.500 3.500 0 100 7 3.500 3.500 0 000-7zM14 14l2.500 2.500",
  counts: "M4 20h16M7 16v-5M12 16V4M17 16V8",
  image: "M4 5h16v14H4zM4 16l5-5 4 4 2.500-2.500L20 17M15.500 9v.01",
  timeline: "M3 6h10M8 12h13M5 18h9",
  funnel: "M3 5h18l-7 8v6l-4 2v-8z",
  diagnosis: "M3 12h4l2.500-6 5 12 2.500-6h4",
  setup: "M4 7h9M17 7h3M4 17h3M11 17h9M15 5a2 2 0 100 4 2 2 0 000-4zM9 15a2 2 0 100 4 2 2 0 000-4z",
  "sign-out": "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  yes: "M5 12.500l4.500 4.500L19 7.500",
  no: "M6 6l12 12M18 6L6 18",
  add: "M12 5v14M5 12h14",
  earlier: "M15 5l-7 7 7 7",
  later: "M9 5l7 7-7 7",
  play: "M7 5l12 7-12 7z",
  pause: "M8 5v14M16 5v14",
  draw: "M4 20l1-5L16 4l4 4L9 19z",
  report: "M12 4v11M7 10.500l5 5 5-5M5 20h14",
  theme: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 3v18M12 9l4.500-4.500M12 15l8-8M13 20l8-8",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] ?? PATHS.incidents }));

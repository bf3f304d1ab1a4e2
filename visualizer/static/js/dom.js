// Builds elements. Strings always become text nodes, so no name or label can be markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(element, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

function build(create, selector, parts) {
  const [tag, ...classes] = selector.split(".");
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  const element = fill(create(tag || "div"), attributes, parts);
  element.classList.add(...classes.filter(Boolean));
  return element;
}

/** `h("p.soft", {title: "…"}, "text", child)`. Children that are null, false or "" are left out. */
export const h = (selector, ...parts) => build((tag) => document.createElement(tag), selector, parts);
export const svg = (selector, ...parts) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, parts);

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Property by property, since the content security policy forbids a style attribute. */
export function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

export const percent = (fraction) => `${(fraction * 100).toFixed(3)}%`;
export const clamp = (value, least = 0, most = 1) => Math.min(Math.max(value, least), most);

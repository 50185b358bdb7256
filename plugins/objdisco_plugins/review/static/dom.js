// Builds elements. Names come from the user's files, so text only ever becomes text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces an element's children. If a control with a shortcut had the focus, its successor gets it. */
export function put(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (focused) [...element.querySelectorAll("[data-key]")].find((control) => control.dataset.key === focused)?.focus();
  return element;
}

const KEY_NAMES = { Enter: "↵", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc", " ": "Space" };
export const kbd = (key) =>
  html("kbd", { "aria-hidden": "true" }, KEY_NAMES[key] ?? (key.length > 1 ? key : key.toUpperCase()));

/** A control that shows its key. `keys.js` clicks it when that key is pressed. */
const control = (tag, label, key, attributes) =>
  html(tag, { "data-key": key, "aria-keyshortcuts": key, ...attributes }, label, key && kbd(key));
export const button = (label, key, onclick, attributes) =>
  control("button", label, key, { type: "button", onclick, ...attributes });
export const link = (label, key, href, attributes) => control("a", label, key, { href, ...attributes });

/** A row of links, one of which is the current one. Each choice is [label, href, isCurrent]. */
export function choices(name, key, options) {
  const next = options[(options.findIndex(([, , current]) => current) + 1) % options.length];
  const links = options.map((option) =>
    html("a", { href: option[1], "aria-current": option[2] && "true", "data-key": option === next && key }, option[0]),
  );
  return html("nav", { class: "choices", "aria-label": name }, links, kbd(key));
}

export const hints = (...pairs) =>
  html(
    "p",
    { class: "hints" },
    pairs.map(([key, what]) => html("span", {}, html("kbd", {}, key), ` ${what}`)),
  );
export const notice = (title, ...rest) => html("div", { class: "notice" }, html("h2", {}, title), rest);

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

// The masks, boxes, labels and handles that lie over an image.

import { kindOf } from "../api.js";
import { html, put, svg } from "../dom.js";

// Each handle moves these of a box's four coordinates.
const HANDLES = { nw: [0, 1], n: [1], ne: [2, 1], e: [2], se: [2, 3], s: [3], sw: [0, 3], w: [0] };
const MOST_LABELS = 12; // more would hide the picture, so each then shows under the pointer
const areaOf = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);

export const upright = ([a, b, c, d]) => [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];

export class Overlay {
  #masks = svg("svg", { preserveAspectRatio: "none" });
  #boxes = html("div");
  #objects = new WeakMap();
  #image = null;
  element = html("div", { class: "overlay" }, this.#masks, this.#boxes);

  /** `isFaint` marks the guesses that an export leaves out. Small objects lie on top, so that each can be clicked. */
  show(image, objects, selected, isFaint) {
    this.#image = image;
    this.#masks.setAttribute("viewBox", `0 0 ${image.width} ${image.height}`);
    const crowded = objects.filter((object) => !isFaint(object)).length > MOST_LABELS;
    const layers = objects
      .toSorted((a, b) => isFaint(b) - isFaint(a) || areaOf(b) - areaOf(a))
      .map((object) => {
        const kind = kindOf(object.kind);
        const chosen = selected.includes(object);
        const look = {
          class: [object.state, isFaint(object) && "faint", chosen && "selected"].filter(Boolean).join(" "),
          style: { "--colour": kind.colour },
        };
        const label = html(
          "span",
          { class: "label" },
          kind.name,
          " ",
          object.state === "guess" ? html("small", {}, object.score.toFixed(2)) : "✓",
        );
        const handles =
          chosen && selected.length === 1 && Object.keys(HANDLES).map((name) => html("i", { "data-handle": name }));
        const box = this.#place(html("div", look, label, handles), object.box);
        box.classList.add("box");
        box.classList.toggle("unlabelled", crowded);
        const hover = (on) => () => box.classList.toggle("hovered", on);
        const mask = svg("path", {
          ...look,
          d: object.outline,
          onpointerenter: hover(true),
          onpointerleave: hover(false),
        });
        this.#objects.set(mask, object).set(box, object);
        return [mask, box];
      });
    put(
      this.#masks,
      layers.map(([mask]) => mask),
    );
    put(
      this.#boxes,
      layers.map(([, box]) => box),
    );
  }

  /** The object whose mask, label or handle an event hit. */
  objectAt({ target }) {
    return this.#objects.get(target.closest("path, .box"));
  }

  /** The coordinates that the handle under an event moves, if there is one. */
  sidesAt({ target }) {
    return HANDLES[target.dataset.handle];
  }

  /** A box that is being drawn, or a ring where a click is being outlined. */
  sketch(className) {
    const element = html("div", { class: className });
    this.element.append(element);
    return { place: (box) => this.#place(element, box), remove: () => element.remove() };
  }

  #place(element, [x0, y0, x1, y1]) {
    const { width, height } = this.#image;
    const share = (length, whole) => `${(100 * length) / whole}%`;
    Object.assign(element.style, {
      left: share(x0, width),
      top: share(y0, height),
      width: share(x1 - x0, width),
      height: share(y1 - y0, height),
    });
    return element;
  }
}

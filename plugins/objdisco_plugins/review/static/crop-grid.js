// A grid of crops, some of which are selected by click, drag or key.

import { cropUrl, kindOf } from "./api.js";
import { html, put } from "./dom.js";
import { dot } from "./kind-list.js";

export class CropGrid {
  element = html("div", { class: "crops", role: "listbox", "aria-multiselectable": "true", "aria-label": "Crops" });
  #objects = new Map();
  #anchor = null;
  #painting = null;

  /** `onSelect` is called when the selection changes. `extras` gives further children for an object's tile. */
  constructor(onSelect, extras = () => []) {
    Object.assign(this, { onSelect, extras });
  }

  get tiles() {
    return [...this.#objects.keys()];
  }

  /** The objects that the user has not yet ruled on here. */
  get open() {
    return this.#where((tile) => !tile.dataset.verdict);
  }

  get selected() {
    return this.#where((tile) => tile.ariaSelected === "true");
  }

  /** The object that a key acts on: the one under the pointer, else the one with the focus. */
  get pointed() {
    return (
      this.#objects.get(
        this.element.querySelector(".crop:focus-visible") ?? this.element.querySelector(".crop:hover"),
      ) ?? this.selected[0]
    );
  }

  show(objects, withKinds) {
    this.#objects = new Map(objects.map((object) => [this.#tile(object, withKinds), object]));
    this.#anchor = null;
    put(this.element, this.tiles);
  }

  /** Ruled tiles stay in their places, so that the others do not move. An empty verdict opens them again. */
  rule(objects, verdict) {
    for (const [tile, object] of this.#objects) {
      if (!objects.includes(object)) continue;
      tile.dataset.verdict = verdict;
      tile.ariaSelected = "false";
    }
    this.onSelect();
  }

  select(tiles, selected) {
    for (const tile of tiles) if (!tile.dataset.verdict) tile.ariaSelected = String(selected);
    this.onSelect();
  }

  #where(test) {
    return this.tiles.filter(test).map((tile) => this.#objects.get(tile));
  }

  #tile(object, withKind) {
    const kind = kindOf(object.kind);
    const tile = html(
      "div",
      {
        class: "crop",
        role: "option",
        tabindex: -1,
        title: object.name,
        "aria-selected": "false",
        "aria-label": `${kind.name} in ${object.name}`,
        onpointerdown: (event) => event.button === 0 && !event.target.closest("a") && this.#press(tile, event.shiftKey),
        onpointerenter: (event) => {
          if (event.buttons !== 1) this.#painting = null;
          if (this.#painting !== null) this.select([tile], this.#painting);
        },
        onkeydown: (event) => {
          if (event.key !== " ") return;
          event.preventDefault();
          this.#press(tile, event.shiftKey);
        },
      },
      html("img", { src: cropUrl(object), alt: "", draggable: "false" }),
      object.change && html("span", { class: `change ${object.change}` }, object.change),
      html(
        "span",
        { class: "caption" },
        withKind && [dot(kind), html("span", { class: "cut" }, kind.name)],
        object.state === "guess" && object.score.toFixed(2),
      ),
      this.extras(object),
    );
    return tile;
  }

  #press(tile, extend) {
    const { tiles } = this;
    const ends = [tile, extend ? (this.#anchor ?? tile) : tile].map((end) => tiles.indexOf(end));
    this.#painting = extend || tile.ariaSelected !== "true";
    this.#anchor = tile;
    this.select(tiles.slice(Math.min(...ends), Math.max(...ends) + 1), this.#painting);
  }
}

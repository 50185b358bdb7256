// An image that can be zoomed and panned. It reports clicks and drags in the image's own pixels.

import { url } from "../api.js";
import { html } from "../dom.js";

const PREVIEW_SIDE = 1600;
const CLICK_SLACK = 4;
const MOST_ZOOM = 40;
const VIEW_MARGIN = 1.2;
const MILLISECONDS_TO_REST = 300;

export const previewUrl = (index) => url(`images/${index}/picture`, { side: PREVIEW_SIDE });

export class Stage {
  picture = html("img", { alt: "", draggable: "false" });
  world = html("div", { class: "world" }, this.picture);
  element = html("div", { class: "stage" }, this.world);
  #image = null;
  #zoom = 1;
  #corner = [0, 0];
  #spaceHeld = false;
  #resting = null;

  /**
   * `onClick(point, event)` gets the press. `onDrag(point, event)` returns {move(point), end(point), cancel()}.
   * `onRest()` is called when zooming and panning have stopped.
   */
  constructor(onClick, onDrag, onRest) {
    Object.assign(this, { onClick, onDrag, onRest });
    this.element.addEventListener("pointerdown", (event) => this.#image && this.#press(event));
    this.element.addEventListener("contextmenu", (event) => event.preventDefault());
    this.element.addEventListener("wheel", (event) => {
      event.preventDefault();
      if (this.#image) this.zoomBy(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), this.#onStage(event));
    });
  }

  show(image) {
    this.#image = image;
    this.picture.src = previewUrl(image.index);
    this.picture.alt = image.name;
    this.fit();
  }

  get zoom() {
    return this.#zoom;
  }

  /** The point of the image that is in the middle of the stage. */
  get centre() {
    return this.#inImage(this.#room.map((length) => length / 2));
  }

  /** The box that is in view, with a margin, or null unless the user has zoomed well in. */
  get view() {
    const lengths = this.#room.map((length) => (VIEW_MARGIN * length) / this.#zoom);
    if (Math.max(...lengths) > Math.max(...this.#size) / 1.5) return null;
    return [-0.5, 0.5].flatMap((side) =>
      this.centre.map((at, axis) => Math.max(0, Math.round(at + side * lengths[axis]))),
    );
  }

  get #room() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  get #size() {
    return [this.#image.width, this.#image.height];
  }

  get #fittingZoom() {
    return Math.min(...this.#room.map((length, axis) => (length - 16) / this.#size[axis]));
  }

  fit() {
    if (!this.#image) return;
    this.#zoom = this.#fittingZoom;
    this.#place(this.#corner);
  }

  zoomBy(factor, around = this.#room.map((length) => length / 2)) {
    const fixed = this.#inImage(around);
    this.#zoom = Math.max(this.#fittingZoom, Math.min(MOST_ZOOM, this.#zoom * factor));
    this.#place(around.map((at, axis) => at - fixed[axis] * this.#zoom));
  }

  /** Pans a box into the middle, unless it is in view. */
  reveal(box) {
    const shown = box.map((at, side) => at * this.#zoom + this.#corner[side % 2]);
    if (shown.every((at, side) => at >= 0 && at <= this.#room[side % 2])) return;
    this.#place(this.#room.map((length, axis) => (length - (box[axis] + box[axis + 2]) * this.#zoom) / 2));
  }

  panBy(steps) {
    this.#place(this.#corner.map((at, axis) => at - steps[axis]));
  }

  /** While the space bar is down, a drag pans. */
  holdSpace() {
    if (this.#spaceHeld) return;
    const hold = (held) => this.element.classList.toggle("panning", (this.#spaceHeld = held));
    const released = new AbortController();
    const release = () => {
      hold(false);
      released.abort();
    };
    hold(true);
    addEventListener("keyup", (event) => event.key === " " && release(), { signal: released.signal });
    addEventListener("blur", release, { signal: released.signal });
  }

  #place(corner) {
    const lengths = this.#size.map((length) => length * this.#zoom);
    this.#corner = corner.map((at, axis) => {
      const spare = this.#room[axis] - lengths[axis];
      return spare >= 0 ? spare / 2 : Math.min(24, Math.max(spare - 24, at));
    });
    const [left, top, width, height] = [...this.#corner, ...lengths].map((length) => `${length}px`);
    Object.assign(this.world.style, { left, top, width, height });
    this.world.classList.toggle("pixels", this.#zoom > 6);
    clearTimeout(this.#resting);
    this.#resting = setTimeout(() => this.element.isConnected && this.onRest(), MILLISECONDS_TO_REST);
    const full = url(`images/${this.#image.index}/picture`);
    const needsDetail = Math.min(Math.max(...lengths) * devicePixelRatio, Math.max(...this.#size)) > PREVIEW_SIDE;
    if (needsDetail && this.picture.getAttribute("src") !== full) this.picture.src = full;
  }

  #onStage({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #inImage(point) {
    return point.map((at, axis) => (at - this.#corner[axis]) / this.#zoom);
  }

  #press(press) {
    const [from, corner] = [this.#onStage(press), this.#corner];
    const pans = press.button !== 0 || this.#spaceHeld;
    const within = (point) => this.#inImage(point).map((at, axis) => Math.min(this.#size[axis], Math.max(0, at)));
    const ended = new AbortController();
    const listen = (type, listener) => addEventListener(type, listener, { signal: ended.signal });
    let drag = null;

    listen("pointermove", (event) => {
      const to = this.#onStage(event);
      if (pans) return this.#place(corner.map((at, axis) => at + to[axis] - from[axis]));
      if (Math.hypot(to[0] - from[0], to[1] - from[1]) > CLICK_SLACK) drag ??= this.onDrag(within(from), press);
      drag?.move(within(to));
    });
    listen("pointerup", (event) => {
      ended.abort();
      if (drag) drag.end(within(this.#onStage(event)));
      else if (!pans) this.onClick(this.#inImage(from), press);
    });
    const cancel = () => {
      ended.abort();
      drag?.cancel();
    };
    listen("pointercancel", cancel);
    listen("keydown", (event) => event.key === "Escape" && cancel());
  }
}

// One image: add, adjust, rename and delete its objects, and say that it is complete.

import { act, get, keptKinds, kindOf, sameObject, say, state } from "../api.js";
import { button, counted, hints, html, put } from "../dom.js";
import { Overlay, upright } from "../editor/overlay.js";
import { previewUrl, Stage } from "../editor/stage.js";
import * as trail from "../editor/trail.js";
import { dot, kindButtons, pickKind } from "../kind-list.js";
import { go } from "../routes.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SMALLEST_DRAG = 4;
const KEYS = [
  ["Click", "outline an object, or select"],
  ["Drag", "draw a box"],
  ["Alt click", "outline within another"],
  ["Scroll + −", "zoom"],
  ["Space drag", "pan"],
  ["[ ]", "select in turn"],
  ["B", "new box"],
  ["⇧ arrows", "move; with Ctrl, resize"],
  ["H", "hide the outlines"],
];

// These last from one image to the next. `newKind` is null while each new object takes the kind of the guess there.
const choice = { newKind: null, lastKind: null, showFaint: false };

export default function imageView(parameters) {
  const index = Number(parameters.index);
  let [image, upcoming, nudged] = [null, undefined, null];
  let selected = parameters.box ? [{ image: index, box: parameters.box }] : [];
  let editing = Promise.resolve();

  const overlay = new Overlay();
  const stage = new Stage(click, drag, () => stage.view && get(`images/${index}/prepare`, { view: stage.view }));
  stage.world.append(overlay.element);
  stage.picture.addEventListener("error", () =>
    say(`${image.name} cannot be read. Has it been moved or replaced?`, true),
  );
  const [side, controls] = [html("aside", { class: "side" }), html("div", { class: "controls" })];
  const element = html(
    "section",
    { class: "workspace" },
    side,
    stage.element,
    html("aside", { class: "tools" }, controls, hints(...KEYS)),
  );

  const isFaint = (object) => object.state === "guess" && object.score < state.min_score;
  const visible = () =>
    image.objects.filter((object) => choice.showFaint || !isFaint(object) || selected.includes(object));
  const existing = (kind) => (keptKinds().some(({ id }) => id === kind) ? kind : null);

  function select(objects) {
    selected = image.objects.filter((object) => objects.some((wanted) => sameObject(object, wanted)));
    draw();
  }

  async function load(fresh, toSelect) {
    image = await get(`images/${index}`, { fresh });
    select(toSelect ?? selected);
  }

  /** Edits run in turn, and each is made from what the one before left on the screen. */
  function edit(makeAction) {
    return (editing = editing.then(async () => {
      const action = makeAction();
      if (action) select([]); // whatever the user selects from now on is for the next edit
      const answer = action && (await act(action));
      if (answer?.drawn) choice.lastKind = answer.drawn.kind;
      if (answer)
        await load(false, answer.drawn && !selected.length ? [answer.drawn] : null).catch((error) =>
          say(error.message, true),
        );
      return answer;
    }));
  }

  const editSelected = (action) => edit(() => selected.length > 0 && { ...action, objects: selected });

  async function add(sketch, where) {
    const kinds = where.replaces ? {} : { to: existing(choice.newKind), otherwise: existing(choice.lastKind) };
    const { view } = stage;
    await edit(() => ({ type: "draw", image: index, view, ...kinds, ...where }));
    sketch.remove();
  }

  function click(point, event) {
    const object = event.altKey ? null : overlay.objectAt(event);
    if (object && event.shiftKey)
      return select(selected.includes(object) ? selected.filter((other) => other !== object) : [...selected, object]);
    if (object) return select(selected.length === 1 && selected[0] === object ? [] : [object]);
    if (point.some((at, axis) => at < 0 || at >= [image.width, image.height][axis])) return select([]);
    const ring = overlay.sketch("ring");
    ring.place([...point, ...point]);
    add(ring, { point });
  }

  function drag(from, event) {
    const sides = overlay.sidesAt(event);
    const replaces = sides && overlay.objectAt(event);
    const boxTo = (to) =>
      upright(sides ? replaces.box.map((at, side) => (sides.includes(side) ? to[side % 2] : at)) : [...from, ...to]);
    const sketch = overlay.sketch("sketch");
    function end(to) {
      const box = boxTo(to);
      if (Math.min(box[2] - box[0], box[3] - box[1]) * stage.zoom < SMALLEST_DRAG) sketch.remove();
      else add(sketch, { box, replaces });
    }
    return { move: (to) => sketch.place(boxTo(to)), end, cancel: sketch.remove };
  }

  /** The box follows the arrow keys, and is saved when Shift is let go. */
  function nudge(direction, resizes) {
    if (!nudged) {
      nudged = { replaces: selected[0], box: selected[0].box, sketch: overlay.sketch("sketch") };
      const released = new AbortController();
      const save = () => {
        released.abort();
        add(nudged.sketch, { box: nudged.box, replaces: nudged.replaces });
        nudged = null;
      };
      addEventListener("keyup", (event) => event.key === "Shift" && save(), { signal: released.signal });
      addEventListener("blur", save, { signal: released.signal });
    }
    nudged.box = upright(
      nudged.box.map((at, side) => at + (resizes && side < 2 ? 0 : (3 * direction[side % 2]) / stage.zoom)),
    );
    nudged.sketch.place(nudged.box);
  }

  function assign(to) {
    if (selected.length)
      return editSelected({ type: "accept", to }).then(
        () => (choice.lastKind = keptKinds().find((kind) => to === kind.id || to === kind.name)?.id),
      );
    choice.newKind = to;
    draw();
  }

  async function rename() {
    const to = await pickKind(`Rename ${counted(selected.length, "object")} to`);
    if (to !== null) assign(to);
  }

  async function goOn(retrace) {
    const next = (retrace ? undefined : upcoming) ?? (await trail.next(index, retrace));
    if (element.isConnected) go(...(next === undefined ? ["images"] : ["image", { index: next }]));
  }

  async function finish(type) {
    const shown = () => image.objects.filter((object) => object.state === "guess" && !isFaint(object));
    if (await edit(() => ({ type, image: index, objects: shown() }))) await goOn(false);
  }

  function draw() {
    const counting = image.objects.filter((object) => !isFaint(object));
    const nFaint = image.objects.length - counting.length;
    const before = trail.previous(index);
    const toggleFaint = () => {
      choice.showFaint = !choice.showFaint;
      draw();
    };
    overlay.show(image, visible(), selected, isFaint);
    side.classList.toggle("choosing", selected.length > 0);
    put(
      side,
      html("h2", {}, selected.length ? "The selection is" : "New objects are"),
      !selected.length &&
        button([dot({}), html("span", { class: "cut" }, "Best guess")], "0", () => assign(null), {
          class: "kind",
          "aria-current": existing(choice.newKind) === null && "true",
        }),
      kindButtons(
        (kind) => assign(kind.id),
        selected.length ? selected[0].kind : choice.newKind,
        (kind) => counting.filter((object) => object.kind === kind.id).length,
      ),
    );
    put(
      controls,
      html("h1", {}, image.name),
      html(
        "p",
        { class: image.checked ? "good" : "quiet" },
        counted(counting.length, "object"),
        image.checked && ", ✓ checked",
      ),
      html(
        "div",
        { class: "row" },
        button("Previous", "ArrowLeft", () => go("image", { index: before }), { disabled: before === undefined }),
        button("Next", "ArrowRight", () => goOn(true)),
      ),
      button(counting.length ? "Complete, and next" : "Empty, and next", "Enter", () => finish("complete"), {
        class: "primary",
        title: "Accept what is shown, and say that nothing is missing.",
      }),
      image.checked
        ? button("Reopen", "u", () => edit(() => ({ type: "reopen", image: index })))
        : button("Nothing is here", "n", () => finish("empty"), {
            disabled: !counting.length,
            title: "Remove every object, and mark the image empty.",
          }),
      button(`${nFaint} below threshold`, "f", toggleFaint, {
        disabled: !nFaint,
        "aria-pressed": String(choice.showFaint),
      }),
      html(
        "h2",
        { class: "cut" },
        selected.length === 1
          ? `Selected: ${kindOf(selected[0].kind).name}`
          : `${selected.length || "Nothing"} selected`,
      ),
      html(
        "div",
        { class: "row" },
        button("Accept", "a", () => editSelected({ type: "accept" }), {
          disabled: !selected.some((object) => object.state === "guess"),
        }),
        button("Delete", "x", () => editSelected({ type: "reject" }), { class: "danger", disabled: !selected.length }),
      ),
      button("Rename…", "m", rename, { disabled: !selected.length }),
      image.newer && button("Show newer guesses", "g", () => load(true), { class: "fresh" }),
    );
  }

  async function show() {
    await load(true);
    if (!element.isConnected) return;
    trail.visit(index);
    stage.show(image);
    draw();
    // The next image is chosen now, so that it is ready for clicks when the user gets there.
    trail.next(index, false).then((next) => {
      if ((upcoming = next) === undefined || !element.isConnected) return;
      new Image().src = previewUrl(next);
      return get(`images/${next}/prepare`);
    });
  }

  function selectNext(step) {
    const objects = visible().sort((a, b) => a.box[0] - b.box[0]);
    if (!objects.length) return;
    select([objects.at((Math.max(objects.indexOf(selected[0]), step < 0 ? 0 : -1) + step) % objects.length)]);
    stage.reveal(selected[0].box);
  }

  function key(key, event) {
    if (!image) return false;
    if (key in ARROWS && event.shiftKey) {
      if (selected.length === 1) nudge(ARROWS[key], event.ctrlKey || event.metaKey);
      else stage.panBy(ARROWS[key].map((step) => 80 * step));
      return true;
    }
    if (event.ctrlKey || event.metaKey || event.altKey) return false;
    const command = {
      "+": () => stage.zoomBy(1.5),
      "-": () => stage.zoomBy(1 / 1.5),
      " ": () => stage.holdSpace(),
      "]": () => selectNext(1),
      "[": () => selectNext(-1),
      Escape: () => select([]),
      h: () => overlay.element.classList.toggle("hidden"),
      b: () =>
        add(overlay.sketch("sketch"), {
          box: [-40, 40].flatMap((reach) => stage.centre.map((at) => at + reach / stage.zoom)),
        }),
    }[key];
    command?.();
    return Boolean(command);
  }

  function update(cause) {
    if (image && (cause === "history" || cause === "lesson"))
      editing = editing.then(() => load(false)).catch(() => null);
  }

  return { element, show, key, update, resize: () => stage.fit() };
}

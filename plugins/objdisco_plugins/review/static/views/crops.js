// A page of crops that fits the screen, so that "accept all" never covers one that the user has not seen.

import { act, cropUrl, get, keptKinds, kindOf } from "../api.js";
import { CropGrid } from "../crop-grid.js";
import { button, choices, hints, html, link, notice, number, percent, put } from "../dom.js";
import { moveFocus } from "../keys.js";
import { dot, kindButtons, listedKinds, pickKind } from "../kind-list.js";
import { amend, go, href } from "../routes.js";

const PILES = { open: "To check", low: "Below threshold", accepted: "Accepted", rejected: "Rejected" };
const [ACCEPTED, REJECTED] = ["✓ accepted", "✕ rejected"];
const GAP = 6;
const [SMALLEST_TILE, USUAL_TILE, LARGEST_TILE] = [70, 112, 260];

export default function cropsView(parameters) {
  const { pile = "open", order = "doubt", like_image, like_box } = parameters;
  const kind = parameters.kind === undefined ? null : Number(parameters.kind);
  let start = Number(parameters.start ?? 0);
  let [total, pageSize, loading] = [0, 0, 0];

  const here = (changes) => href("crops", { ...parameters, start: null, ...changes });
  const imageOf = (object) => href("image", { index: object.image, box: object.box });
  const likeOf = (object) =>
    here({ order: "likeness", like_image: object.image, like_box: object.box, pile: pile === "low" ? pile : null });
  const grid = new CropGrid(showControls, (object) =>
    html(
      "span",
      { class: "shortcuts" },
      html("a", { href: likeOf(object), tabindex: -1, title: "Sort by likeness to this crop" }, "Similar"),
      html("a", { href: imageOf(object), tabindex: -1, title: "Open its image" }, "Image"),
    ),
  );
  const [side, top, bottom] = [
    html("aside", { class: "side" }),
    html("div", { class: "bar" }),
    html("div", { class: "bar" }),
  ];
  const area = html("div", { class: "area" });
  const keys = hints(
    ["Click", `or drag to select${{ open: " the wrong ones", low: " the right ones" }[pile] ?? ""}`],
    ["←→", "move"],
    ["Space", "select"],
    ["Ctrl A", "all"],
    ["V", "invert"],
    ["S", "similar"],
    ["O", "open image"],
    ["+ −", "size"],
  );
  const element = html(
    "section",
    { class: "workspace" },
    side,
    html("div", { class: "work" }, top, area, bottom, keys),
  );

  const countOf = (name) =>
    (kind === null ? keptKinds() : [kindOf(kind)]).reduce((sum, one) => sum + (one[name] ?? 0), 0);
  const targets = () => (grid.selected.length ? grid.selected : grid.open);

  /** Each verdict is a text and the objects that get it. */
  async function send(action, verdicts) {
    if (loading) return;
    for (const [verdict, objects] of verdicts) grid.rule(objects, verdict);
    if (!(await act(action))) for (const [, objects] of verdicts) grid.rule(objects, "");
    else if (!grid.open.length && !loading) await show();
  }

  const rule = (action, verdict) => send({ ...action, objects: targets() }, [[verdict, targets()]]);

  /** The usual way through a page: the model is right, except about the crops that are selected. */
  function settleButton() {
    const { selected } = grid;
    const others = grid.open.filter((object) => !selected.includes(object));
    const [accepted, rejected] = pile === "open" ? [others, selected] : [selected, others];
    const [exception, usual] = pile === "open" ? ["Reject", "Accept"] : ["Accept", "Reject"];
    const label = selected.length
      ? `${exception} these ${selected.length}, ${usual.toLowerCase()} the other ${others.length}`
      : `${usual} ${others.length < grid.tiles.length ? "the other" : "all"} ${others.length}`;
    const settle = () =>
      send({ type: "judge", accepted, rejected }, [
        [ACCEPTED, accepted],
        [REJECTED, rejected],
      ]);
    return others.length > 0 && button(label.replace("these 1,", "this one,"), "Enter", settle, { class: "primary" });
  }

  const moveTo = (to) => rule({ type: "accept", to }, `→ ${typeof to === "string" ? to : kindOf(to).name}`);

  async function askAndMove() {
    const to = await pickKind(`Move ${number(targets().length)} to`);
    if (to !== null) moveTo(to);
  }

  function turnPage(step) {
    start = Math.max(0, start + step);
    amend("crops", { ...parameters, start: start || null });
    show();
  }

  function showControls() {
    const [nSelected, nOpen] = [grid.selected.length, grid.open.length];
    const which = nSelected
      ? `${number(nSelected)} selected`
      : `${nOpen < grid.tiles.length ? "the other" : "all"} ${number(nOpen)}`;
    const remaining = total - (grid.tiles.length - nOpen);
    side.classList.toggle("choosing", nSelected > 0);
    put(
      side,
      html("h2", {}, nSelected ? `Move ${number(nSelected)} to` : "Kinds"),
      !nSelected &&
        link(
          [dot({}), html("span", { class: "cut" }, "All kinds")],
          "0",
          here({ kind: null, pile: pile in PILES ? parameters.pile : null }),
          { class: "kind", "aria-current": kind === null && "true" },
        ),
      kindButtons(
        (chosen) =>
          nSelected ? moveTo(chosen.id) : go("crops", { kind: chosen.id, order: like_box ? null : parameters.order }),
        kind,
        (one) => one.open,
      ),
    );
    const orders = [
      ["Doubtful first", here({ order: null, like_image: null, like_box: null }), order === "doubt"],
      ["Best first", here({ order: "score", like_image: null, like_box: null }), order === "score"],
    ];
    if (like_box)
      orders.push([
        ["Like ", html("img", { src: cropUrl({ image: like_image, box: like_box }), alt: "this crop" })],
        here({}),
        true,
      ]);
    put(
      top,
      html(
        "h1",
        { class: "cut" },
        pile === "changed" ? "What the last lesson changed" : kind === null ? "All kinds" : kindOf(kind).name,
      ),
      pile in PILES && [
        choices(
          "Pile",
          "p",
          Object.entries(PILES).map(([name, label]) => [
            [label, html("small", {}, number(countOf(name)))],
            here({ pile: name }),
            name === pile,
          ]),
        ),
        choices("Order", "r", orders),
      ],
    );
    put(
      bottom,
      nOpen > 0 && [
        ["open", "low"].includes(pile) && settleButton(),
        pile !== "accepted" &&
          (nSelected > 0 || pile !== "open") &&
          button(`Accept ${which}`, "a", () => rule({ type: "accept" }, ACCEPTED)),
        pile !== "rejected" &&
          (nSelected > 0 || pile !== "low") &&
          button(`Reject ${which}`, "x", () => rule({ type: "reject" }, REJECTED), { class: "danger" }),
        button("Move to…", "m", askAndMove),
        ["accepted", "rejected"].includes(pile) &&
          button("Undecide", "u", () => rule({ type: "restore" }, "undecided")),
      ],
      html("span", { class: "gap" }),
      nOpen > 0 &&
        html("span", { class: "quiet" }, `${number(start + 1)}–${number(start + nOpen)} of ${number(remaining)}`),
      button("Previous", "[", () => turnPage(-pageSize), { disabled: !start }),
      button("Skip", "]", () => turnPage(nOpen), { disabled: start + nOpen >= remaining }),
    );
  }

  function whatNext() {
    const next = listedKinds().find((one) => one.open && one.id !== kind);
    if (pile !== "open")
      return notice(pile === "changed" ? "No changes are left to check" : "There is nothing in this pile");
    return notice(
      "Nothing is left to check here",
      html(
        "div",
        { class: "row" },
        next
          ? link(`Check ${next.name}`, "Enter", href("crops", { kind: next.id }), { class: "button primary" })
          : link("Look for missed objects in the images", "Enter", href("images"), { class: "button primary" }),
        countOf("low") > 0 && html("a", { class: "button", href: here({ pile: "low" }) }, "Look below the threshold"),
      ),
    );
  }

  function fitPage() {
    const [width, height] = [area.clientWidth + GAP, area.clientHeight + GAP];
    const wanted = Number(localStorage.tile ?? USUAL_TILE) + GAP;
    const [columns, rows] = [width, height].map((room) => Math.max(1, Math.round(room / wanted)));
    grid.element.style.setProperty("--columns", columns);
    grid.element.style.setProperty("--tile", `${Math.floor(Math.min(width / columns, height / rows)) - GAP}px`);
    return Math.min(250, columns * rows);
  }

  async function show() {
    showControls();
    pageSize = fitPage();
    loading++;
    const answer = await get("crops", { kind, pile, order, like_image, like_box, start, limit: 2 * pageSize }).finally(
      () => loading--,
    );
    if (!element.isConnected) return;
    if ("waiting" in answer) {
      put(area, notice("Comparing the objects…", percent(answer.waiting)));
      return void setTimeout(() => element.isConnected && show(), 400);
    }
    total = answer.total;
    if (start >= total && start) return turnPage(-start);
    const page = answer.objects.slice(0, pageSize);
    // A stranger stands out best among the crops of its supposed kind.
    if (order !== "likeness" && pile !== "changed") page.sort((a, b) => a.kind - b.kind);
    grid.show(page, kind === null);
    grid.tiles[0]?.setAttribute("tabindex", 0);
    put(area, total ? grid.element : whatNext());
    showControls();
    prefetch(answer.objects.slice(pageSize));
  }

  /** One at a time, after this page's own, so that no action waits for a free connection. */
  async function prefetch(objects) {
    const [first] = grid.tiles;
    await Promise.allSettled(grid.tiles.map((tile) => tile.firstChild.decode()));
    for (const object of objects)
      if (first.isConnected)
        await html("img", { src: cropUrl(object) })
          .decode()
          .catch(() => null);
  }

  function resize(factor) {
    localStorage.tile = Math.min(
      LARGEST_TILE,
      Math.max(SMALLEST_TILE, Number(localStorage.tile ?? USUAL_TILE) * factor),
    );
    show();
  }

  function invert() {
    const selected = grid.tiles.filter((tile) => tile.ariaSelected === "true");
    grid.select(grid.tiles, true);
    grid.select(selected, false);
  }

  function key(key, event) {
    if (event.altKey || (event.ctrlKey || event.metaKey) !== (key === "a")) return false;
    const command = {
      a: () => grid.select(grid.tiles, true),
      v: invert,
      Escape: () => grid.select(grid.tiles, false),
      s: () => grid.pointed && (location.hash = likeOf(grid.pointed)),
      o: () => grid.pointed && (location.hash = imageOf(grid.pointed)),
      "+": () => resize(1.3),
      "-": () => resize(1 / 1.3),
    }[key];
    command?.();
    return Boolean(command) || moveFocus(grid.tiles, key);
  }

  // A lesson does not reshuffle a page that the user is looking at. The next page has its guesses.
  const update = (cause) =>
    cause === "history" || (cause === "lesson" && !grid.tiles.length) ? show() : showControls();
  return { element, show, key, update, resize: show };
}

// The first screen: a card for each kind.

import { act, cropUrl, get, isUnnamed, keptKinds, kindOf, sizeOf, state } from "../api.js";
import { button, counted, hints, html, link, notice, number, put } from "../dom.js";
import { moveFocus } from "../keys.js";
import { dot, pickKind } from "../kind-list.js";
import { go, href } from "../routes.js";

const step = (label, text, ...controls) => html("li", {}, html("b", {}, label), html("span", {}, text), controls);

export default function kindsView() {
  const cards = new Map();
  const grid = html("div", { class: "cards" });
  const rest = html("div", { class: "discarded" });
  const tools = html("div", { class: "row between" });
  const element = html(
    "section",
    { class: "page" },
    html(
      "ol",
      { class: "steps" },
      step("Name the kinds", "Type a name on those you want, and discard the others. Equal names merge."),
      step("Check the crops", "Pick out the wrong ones on a page, and accept the rest with one key."),
      step("Finish the images", "Click on anything that was missed. Then export."),
    ),
    tools,
    grid,
    rest,
  );

  function addCard(id) {
    const name = html("input", {
      type: "text",
      maxlength: 200,
      onchange: () => act({ type: "rename", kind: id, name: name.value }),
      onkeydown: (event) => {
        if (event.key === "Escape") name.value = name.defaultValue;
        if (event.key === "Escape") card.focus();
        if (event.key === "Enter" && !event.isComposing) (card.nextElementSibling ?? card).focus();
      },
    });
    const [count, crops] = [
      html("p", { class: "count" }),
      html("a", { class: "samples", href: href("crops", { kind: id }), tabindex: -1 }),
    ];
    const commands = {
      Enter: () => crops.click(),
      n: () => name.select(),
      m: async () => {
        const other = await pickKind(`Merge ${kindOf(id).name} into`, { except: id, allowNew: false });
        if (other !== null) act({ type: "rename", kind: id, name: kindOf(other).name });
      },
      s: () => go("split", { kind: id }),
      x: () => act({ type: "discard", kinds: [id] }),
    };
    const actions = Object.entries({ Check: "Enter", Merge: "m", Split: "s", Discard: "x" });
    const card = html(
      "article",
      { class: "card", tabindex: 0, style: { "--colour": kindOf(id).colour } },
      html("div", { class: "row" }, dot(kindOf(id)), name),
      count,
      crops,
      html(
        "div",
        { class: "row actions" },
        actions.map(([label, key]) => button(label, null, commands[key], { tabindex: -1 })),
      ),
    );
    cards.set(id, { card, name, count, crops, commands });
    grid.append(card);
  }

  // Cards are changed in place and keep their order, so that nothing moves while the user types.
  function showCards() {
    const kinds = keptKinds().sort((a, b) => sizeOf(b) - sizeOf(a));
    for (const [id, { card }] of cards) {
      if (kinds.some((kind) => kind.id === id)) continue;
      if (card.contains(document.activeElement)) (card.nextElementSibling ?? card.previousElementSibling)?.focus();
      card.remove();
      cards.delete(id);
    }
    for (const kind of kinds) {
      if (!cards.has(kind.id)) addCard(kind.id);
      const { card, name } = cards.get(kind.id);
      card.ariaLabel = kind.name;
      name.ariaLabel = `Name of ${kind.name}`;
      name.placeholder =
        kind.name === "other" ? "other: these fit no kind" : `Name ${isUnnamed(kind) ? kind.name : "this kind"}…`;
      name.defaultValue = isUnnamed(kind) ? "" : kind.name;
      if (document.activeElement !== name) name.value = name.defaultValue;
    }
    const unnamed = kinds.filter(isUnnamed).map((kind) => kind.id);
    const total = kinds.reduce((sum, kind) => sum + sizeOf(kind), 0);
    put(
      tools,
      html("h1", {}, `${counted(total, "object")} of ${counted(kinds.length, "kind")}`),
      hints(["←→", "choose a card"], ["N", "name"], ["↵", "check"], ["M", "merge"], ["S", "split"], ["X", "discard"]),
      button(`Discard ${number(unnamed.length)} unnamed`, "d", () => act({ type: "discard", kinds: unnamed }), {
        disabled: !unnamed.length || unnamed.length === kinds.length,
      }),
    );
    const discarded = state.kinds.filter((kind) => kind.discarded);
    put(
      rest,
      !kinds.length &&
        notice(
          "There are no kinds yet",
          "Click on objects in the images to start some.",
          link("Images", null, href("images"), { class: "button primary" }),
        ),
      discarded.length > 0 && html("h2", {}, "Discarded: click one to bring it back"),
      discarded.map((kind) =>
        button([dot(kind), kind.name], null, () => act({ type: "discard", kinds: [kind.id], discarded: false })),
      ),
    );
  }

  async function show() {
    showCards();
    for (const { id, n_images, crops } of await get("kinds")) {
      const [kind, parts] = [kindOf(id), cards.get(id)];
      if (!parts) continue;
      put(
        parts.count,
        html("b", {}, counted(sizeOf(kind), "object")),
        sizeOf(kind) ? ` in ${counted(n_images, "image")}` : ` · ${number(kind.low)} below threshold`,
        kind.accepted > 0 && html("span", { class: "good" }, ` · ${number(kind.accepted)} accepted`),
      );
      parts.crops.href = href("crops", { kind: id, pile: kind.open ? null : kind.accepted ? "accepted" : "low" });
      parts.crops.ariaLabel = `Crops of ${kind.name}`;
      parts.crops.classList.toggle("faint", !sizeOf(kind));
      const pictures = new Map([...parts.crops.children].map((picture) => [picture.getAttribute("src"), picture]));
      put(
        parts.crops,
        crops.map(
          (crop) => pictures.get(cropUrl(crop)) ?? html("img", { loading: "lazy", src: cropUrl(crop), alt: "" }),
        ),
      );
    }
  }

  function key(key, event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return false;
    if (moveFocus([...grid.children], key)) return true;
    const all = [...cards.values()];
    const focused = all.find(({ card }) => card.contains(document.activeElement));
    const command = (focused ?? (key === "n" ? all[0] : null))?.commands[key];
    if (command && !event.repeat) command();
    return Boolean(command);
  }

  return { element, show, key, update: (cause) => cause !== "status" && show() };
}

// Two ways to choose a kind: the list beside a view, and a dialog in which a name is typed.

import { isUnnamed, keptKinds, sizeOf } from "./api.js";
import { button, html, number, put } from "./dom.js";

const byName = (a, b) => a.name.localeCompare(b.name, "en", { numeric: true });

/** Named kinds come first, so that they get the digit keys, and they keep their places as the counts change. */
export const listedKinds = () => keptKinds().sort((a, b) => isUnnamed(a) - isUnnamed(b) || byName(a, b));
export const dot = (kind) => html("i", { class: "dot", style: { "--colour": kind.colour ?? "var(--quiet)" } });

/** `count` gives the number to show beside a kind. */
export function kindButtons(choose, currentId, count) {
  return listedKinds().map((kind, place) =>
    button(
      [
        dot(kind),
        html("span", { class: "cut", title: kind.name }, kind.name),
        html("small", {}, count(kind) ? number(count(kind)) : ""),
      ],
      place < 9 ? String(place + 1) : null,
      () => choose(kind),
      { class: "kind", "aria-current": kind.id === currentId && "true" },
    ),
  );
}

/** Resolves to a kind's id, to a new name, or to null if the user gives up. */
export function pickKind(title, { except = null, allowNew = true } = {}) {
  let options = [];
  let active = 0;
  let chosen = null;
  const list = html("div", { class: "options" });
  const input = html("input", {
    type: "text",
    placeholder: allowNew ? "Type a name, old or new" : "Type to search",
    "aria-label": title,
    maxlength: 200,
  });
  const dialog = html("dialog", { class: "picker", "aria-label": title }, html("h2", {}, title), input, list);

  function choose(value) {
    chosen = value;
    dialog.close();
  }

  function show() {
    const typed = input.value.trim();
    const kinds = listedKinds().filter(
      (kind) => kind.id !== except && kind.name.toLowerCase().includes(typed.toLowerCase()),
    );
    kinds.sort((a, b) => (b.name === typed) - (a.name === typed));
    options = kinds.map((kind) => [
      kind.id,
      dot(kind),
      html("span", { class: "cut" }, kind.name),
      html("small", {}, number(sizeOf(kind))),
    ]);
    if (allowNew && typed && kinds[0]?.name !== typed) {
      // "fish" must not pick "jellyfish", but "jel" may.
      const completes = kinds[0]?.name.toLowerCase().startsWith(typed.toLowerCase());
      options.splice(completes ? options.length : 0, 0, [typed, html("span", { class: "cut" }, `New kind: ${typed}`)]);
    }
    active = Math.max(0, Math.min(active, options.length - 1));
    put(
      list,
      options.map(([value, ...label], place) =>
        button(label, place === active ? "Enter" : null, () => choose(value), {
          class: "kind",
          "aria-current": place === active && "true",
        }),
      ),
    );
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  input.addEventListener("input", () => {
    active = 0;
    show();
  });
  input.addEventListener("keydown", (event) => {
    if (!["Enter", "ArrowDown", "ArrowUp"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    if (event.key === "Enter") return options.length && choose(options[active][0]);
    active += event.key === "ArrowDown" ? 1 : -1;
    show();
  });
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  show();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(chosen);
    }),
  );
}

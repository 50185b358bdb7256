// Splitting a kind: the server proposes groups, and the user names them.

import { act, get, kindOf } from "../api.js";
import { CropGrid } from "../crop-grid.js";
import { button, counted, hints, html, link, notice, percent, put } from "../dom.js";
import { moveFocus } from "../keys.js";
import { go, href } from "../routes.js";

const MOST_GROUPS = 12;

export default function splitView(parameters) {
  const kind = kindOf(Number(parameters.kind));
  const nGroups = Number(parameters.groups ?? 2);
  let groups = [];
  const rows = html("div", { class: "groups" });
  const confirm = button("Split", "Enter", split, { class: "primary", disabled: true });
  const regroup = (count) => () => location.replace(href("split", { kind: kind.id, groups: count }));
  const element = html(
    "section",
    { class: "page" },
    html(
      "div",
      { class: "bar" },
      html("h1", { class: "cut" }, `Split ${kind.name}`),
      button("Fewer groups", "-", regroup(nGroups - 1), { disabled: nGroups <= 2 }),
      button("More groups", "+", regroup(nGroups + 1), { disabled: nGroups >= MOST_GROUPS }),
      link("Cancel", "Escape", href("kinds"), { class: "button" }),
      confirm,
    ),
    html(
      "p",
      { class: "quiet" },
      "Name the groups, and click any crop that does not belong in its row. The others are accepted as examples, and the rest of the kind follows them. Groups may share a name.",
    ),
    rows,
    hints(["N", "name"], ["←→", "move"], ["Space", "leave out"]),
  );

  const named = () =>
    groups
      .map(({ name, grid }) => ({
        name: name.value.trim(),
        objects: grid.open.filter((object) => !grid.selected.includes(object)),
      }))
      .filter(({ name, objects }) => name && objects.length);

  function check() {
    confirm.disabled = new Set(named().map(({ name }) => name)).size < 2;
  }

  async function split() {
    if (await act({ type: "split", kind: kind.id, groups: named() })) go("kinds");
  }

  async function show() {
    const answer = await get("split", { kind: kind.id, n_groups: nGroups });
    if ("waiting" in answer) {
      put(rows, notice("Comparing the objects…", percent(answer.waiting)));
      return void setTimeout(() => element.isConnected && show(), 400);
    }
    if (answer.groups.length < 2)
      return void put(
        rows,
        notice("This kind has too few unchecked objects to split", "Move its crops to a new kind instead."),
      );
    groups = answer.groups.map(({ size, objects }, place) => {
      const name = html("input", {
        type: "text",
        maxlength: 200,
        placeholder: "Name this group…",
        "aria-label": `Name of group ${place + 1}`,
        oninput: check,
        onkeydown: (event) => {
          if (event.key === "Escape") element.parentElement.focus();
          if (event.key !== "Enter" || event.isComposing) return;
          event.preventDefault();
          (groups[place + 1]?.name ?? confirm).focus();
        },
      });
      const grid = new CropGrid(check);
      grid.show(objects, false);
      return {
        name,
        grid,
        row: html(
          "div",
          { class: "group" },
          html("div", {}, name, html("p", { class: "quiet" }, counted(size, "object"))),
          grid.element,
        ),
      };
    });
    put(
      rows,
      groups.map(({ row }) => row),
    );
  }

  function key(key) {
    if (key === "n") groups[0]?.name.select();
    return (
      key === "n" ||
      moveFocus(
        groups.flatMap(({ grid }) => grid.tiles),
        key,
      )
    );
  }

  return { element, show, key };
}

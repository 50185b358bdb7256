// Choose a format, see exactly what it will hold, and write it.

import { get, isUnnamed, keptKinds, post, state } from "../api.js";
import { button, counted, html, kbd, number, put } from "../dom.js";
import { dot } from "../kind-list.js";
import { amend } from "../routes.js";

let knownFormats = null;

export default function exportView(parameters) {
  let { format = "yolo" } = parameters;
  let [preview, writing] = [null, false];
  const polygons = html("input", { type: "checkbox", "data-key": "p" });
  const option = html("label", { class: "row" }, polygons, "Write outlines as polygons", kbd("p"));
  const [formats, contents, action] = [html("div", { class: "formats" }), html("div"), html("div", { class: "row" })];
  const result = html("div", { class: "result", role: "status" });
  const element = html(
    "section",
    { class: "page export" },
    html("div", {}, html("h1", {}, "Format"), formats),
    html("div", { class: "panel" }, html("h1", {}, "What the export holds"), contents, option, action, result),
  );

  function choose(name) {
    amend("export", { format: (format = name) });
    put(result);
    showPreview();
  }

  function showAction() {
    const learning = state.learning.status === "learning";
    const label = writing ? "Writing…" : learning ? "Waiting for learning…" : `Export as ${format}`;
    put(
      action,
      button(label, "Enter", () => write(false), {
        class: "primary",
        disabled: writing || learning || preview?.version !== state.version,
      }),
    );
  }

  async function write(skip_changed) {
    writing = true;
    showAction();
    try {
      const { path, notes } = await post("exports", {
        format,
        skip_changed,
        polygons: polygons.checked && !option.hidden,
        version: preview.version,
      });
      put(
        result,
        html("p", { class: "good" }, "✓ Written to"),
        html("code", {}, path),
        notes.map((note) => html("p", { class: "quiet" }, note)),
      );
    } catch (error) {
      put(result, html("p", { class: "failed" }, error.message));
      if (error.message.includes("skip_changed"))
        result.append(button("Export without the changed pictures", "s", () => write(true)));
    }
    writing = false;
    showAction();
  }

  async function showPreview() {
    const asked = format;
    preview = null;
    option.hidden = !knownFormats.find(({ name }) => name === format)?.polygons;
    showAction();
    const answer = await get("preview", { format });
    if (asked !== format) return;
    preview = answer;
    const { objects, n_images, n_negatives, n_left_out, n_checked, n_user_objects } = preview;
    const total = Object.values(objects).reduce((sum, count) => sum + count, 0);
    const kindNamed = (name) => keptKinds().find((kind) => kind.name === name) ?? {};
    const nUnnamed = keptKinds().filter(isUnnamed).length;
    put(
      contents,
      html("p", { class: "total" }, `${counted(total, "object")} in ${counted(n_images, "image")}`),
      html(
        "div",
        { class: "classes" },
        Object.entries(objects).map(([name, count]) =>
          html(
            "div",
            { class: "row" },
            dot(kindNamed(name)),
            html("span", { class: "cut" }, name),
            html("b", {}, number(count)),
          ),
        ),
      ),
      html(
        "ul",
        { class: "quiet" },
        html(
          "li",
          {},
          `You have vouched for ${counted(n_user_objects, "object")}, and checked ${counted(n_checked, "whole image")}.`,
        ),
        total > n_user_objects &&
          html(
            "li",
            {},
            `The other ${number(total - n_user_objects)} are guesses that score ${state.min_score} or more.`,
          ),
        n_negatives > 0 && html("li", {}, `Written with no object: ${counted(n_negatives, "image")}.`),
        n_left_out > 0 &&
          html(
            "li",
            {},
            `Left out: ${counted(n_left_out, "image")} in which nothing was found, and which you have not marked empty.`,
          ),
        nUnnamed > 0 && html("li", {}, `Still without a name: ${counted(nUnnamed, "kind")}.`),
      ),
    );
    showAction();
  }

  async function show() {
    knownFormats ??= await get("formats");
    put(
      formats,
      knownFormats.map(({ name, about }, place) =>
        html(
          "label",
          { class: "format" },
          html("input", {
            type: "radio",
            name: "format",
            checked: name === format,
            "data-key": place < 9 && String(place + 1),
            onchange: () => choose(name),
          }),
          html("span", {}, html("b", {}, name), html("span", { class: "quiet" }, about)),
          place < 9 && kbd(String(place + 1)),
        ),
      ),
    );
    await showPreview();
  }

  return { element, show, update: (cause) => (cause === "status" || !knownFormats ? showAction() : showPreview()) };
}

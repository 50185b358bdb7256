// The images, with those most worth checking first.

import { get, kindOf, state, url } from "../api.js";
import { choices, counted, hints, html, link, notice, number, put, svg } from "../dom.js";
import { moveFocus } from "../keys.js";
import { amend, href } from "../routes.js";

const PAGE = 24;

function thumbnail({ index, name, width, height, objects, checked }) {
  const boxes = objects.map(({ box: [x, y, right, bottom], kind, state }) =>
    svg("rect", {
      class: state,
      x,
      y,
      width: right - x,
      height: bottom - y,
      style: { "--colour": kindOf(kind).colour },
    }),
  );
  return html(
    "a",
    { class: "thumbnail", href: href("image", { index }) },
    html("img", { loading: "lazy", src: url(`images/${index}/picture`, { side: 400 }), alt: "" }),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" }, boxes),
    html("span", { class: "name" }, name),
    html(
      "small",
      { class: checked && "good" },
      checked && !objects.length ? "empty" : counted(objects.length, "object"),
    ),
  );
}

export default function imagesView(parameters) {
  const { progress = "unchecked" } = parameters;
  let start = Number(parameters.start ?? 0);
  const search = html("input", {
    type: "search",
    placeholder: "Find a file name  ( / )",
    "aria-label": "Find a file name",
    "data-key": "/",
    value: parameters.search,
    oninput: () => {
      start = 0;
      amend("images", { progress, search: search.value });
      show();
    },
    onkeydown: (event) => {
      if (!["Enter", "ArrowDown"].includes(event.key)) return;
      event.preventDefault();
      grid.querySelector("a")?.focus();
    },
  });
  const [tabs, first, pages] = [html("div"), html("div"), html("div", { class: "bar" })];
  const grid = html("div", { class: "thumbnails" });
  const title = html("h1", {}, progress === "checked" ? "Checked images" : "Most worth checking first");
  const element = html(
    "section",
    { class: "page" },
    html("div", { class: "bar" }, title, tabs, search, first),
    grid,
    pages,
  );

  async function show() {
    const tab = (label, name, count) => [
      [label, html("small", {}, number(count))],
      href("images", { progress: name }),
      name === progress,
    ];
    put(
      tabs,
      choices("Progress", "p", [
        tab("To check", "unchecked", state.n_images - state.n_checked),
        tab("Checked", "checked", state.n_checked),
      ]),
    );
    const searched = search.value;
    const { total, images } = await get("images", { progress, search: searched, start, limit: PAGE });
    if (searched !== search.value) return;
    const page = (label, key, at) =>
      at >= 0 &&
      at < total &&
      link(label, key, href("images", { progress, search: searched, start: at }), { class: "button" });
    const allDone = progress === "unchecked" && !searched;
    put(
      grid,
      total
        ? images.map(thumbnail)
        : allDone
          ? notice("Every image is checked", link("Export", "Enter", href("export"), { class: "button primary" }))
          : notice("There is no such image"),
    );
    put(
      first,
      images.length > 0 &&
        progress === "unchecked" &&
        link("Start checking", "Enter", href("image", { index: images[0].index }), { class: "button primary" }),
    );
    put(
      pages,
      total > 0 && [
        hints(["←→", "choose"], ["↵", "open"]),
        html("span", { class: "gap" }),
        html("span", { class: "quiet" }, `${number(start + 1)}–${number(start + images.length)} of ${number(total)}`),
      ],
      page("Previous", "[", start - PAGE),
      page("Next", "]", start + PAGE),
    );
  }

  return {
    element,
    show,
    key: (key, event) => !event.altKey && moveFocus([...grid.querySelectorAll(".thumbnail")], key),
    update: (cause) => cause === "history" && show(),
  };
}

// The bars above and below every view.

import { act, state } from "./api.js";
import { button, counted, html, kbd, link, number, percent, put } from "./dom.js";
import { current, href } from "./routes.js";

const TABS = [
  ["Kinds", "k", "kinds", "split"],
  ["Crops", "c", "crops"],
  ["Images", "i", "images", "image"],
  ["Export", "e", "export"],
];
const THRESHOLD_STEP = 0.05;
const FROM_SCORES = "The model's own opinion of its boxes. Complete two images to have it measured.";
const FROM_IMAGES = "Measured on the images that you completed, for boxes that score 0.5 or more, whatever their kind.";

const tabs = html("nav", { class: "tabs", "aria-label": "Views" });
const history = html("div", { class: "row" });
const title = html("span", { class: "run" });
const shownThreshold = html("output");
const slider = html("input", {
  type: "range",
  min: 0,
  max: 1,
  step: 0.01,
  oninput: () => (shownThreshold.value = slider.valueAsNumber.toFixed(2)),
  onchange: () => setThreshold(slider.valueAsNumber),
  onpointerup: () => document.getElementById("view").focus(),
});
const message = html("span", { class: "message", role: "status" });
let fading;
const learning = html("span", { class: "learning" });

function setThreshold(value) {
  act({ type: "threshold", min_score: Math.min(1, Math.max(0, Number(value.toFixed(2)))) }, "history");
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
}

function switchTheme() {
  localStorage.theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  setTheme(localStorage.theme);
}

function describeLearning({ status, problem, changes, accuracy }) {
  if (status === "unable") {
    const text = problem
      ? `This run cannot learn: ${problem}`
      : "This run cannot learn, but your corrections reach the export";
    return html("span", { class: "cut", title: problem || "Only a run of pipeline=objects learns." }, text);
  }
  if (status === "failed") return html("span", { class: "failed cut", title: problem }, `Learning failed: ${problem}`);
  const busy = { opening: "Getting ready to learn", learning: "Learning", refining: "Searching" }[status];
  const changed = Object.entries(changes ?? {}).filter(([, count]) => count);
  const summary = changed.map(([what, count]) => `${number(count)} ${what}`).join(", ");
  return [
    busy && html("span", { class: "busy" }, `${busy}…`),
    status !== "learning" &&
      changes &&
      (summary
        ? link(`Learned: ${summary}`, "l", href("crops", { pile: "changed" }))
        : html("span", {}, "Learned: no change")),
    accuracy &&
      html(
        "span",
        { class: "accuracy", title: accuracy.recall === null ? FROM_SCORES : FROM_IMAGES },
        "Unchecked: about ",
        html("b", {}, percent(accuracy.precision)),
        " right",
        accuracy.recall !== null && [", ", html("b", {}, percent(accuracy.recall)), " found"],
      ),
  ];
}

export function showFrame() {
  const view = current()[0] || "kinds";
  document.title = `${state.title} · objdisco`;
  title.textContent = state.title;
  put(
    tabs,
    TABS.map(([label, key, ...views]) =>
      link(label, key, href(views[0]), { "aria-current": views.includes(view) && "page" }),
    ),
  );
  put(
    history,
    button("Undo", "z", () => act({ type: "undo" }, "history"), { disabled: !state.undo, title: state.undo }),
    button("Redo", "y", () => act({ type: "redo" }, "history"), { disabled: !state.redo, title: state.redo }),
    button("Theme", "t", switchTheme),
  );
  if (!slider.matches(":active")) slider.value = state.min_score;
  shownThreshold.value = slider.valueAsNumber.toFixed(2);
  put(
    learning,
    describeLearning(state.learning),
    html("span", {}, `${number(state.n_checked)} of ${counted(state.n_images, "image")} checked`),
    html("progress", { value: state.n_checked, max: state.n_images, "aria-label": "Checked images" }),
  );
}

const stepper = (key, step, label) =>
  html(
    "button",
    { class: "bare", "data-key": key, "aria-label": label, onclick: () => setThreshold(state.min_score + step) },
    kbd(key),
  );

setTheme(localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
put(
  document.getElementById("top"),
  html("span", { class: "brand" }, html("img", { src: "icon.svg", alt: "" }), title),
  tabs,
  html(
    "div",
    { class: "row threshold", title: "Guesses that score less are left out of the counts and the export." },
    html("label", { class: "row" }, "Threshold", shownThreshold, slider),
    stepper(",", -THRESHOLD_STEP, "Lower the threshold"),
    stepper(".", THRESHOLD_STEP, "Raise the threshold"),
  ),
  history,
);
put(document.getElementById("status"), message, learning);
message.textContent = "Every action is saved at once, and can be undone.";
addEventListener("message-shown", ({ detail }) => {
  message.className = `message ${detail.failed ? "failed" : "saved"}`;
  message.textContent = message.title = detail.text;
  message.animate({ opacity: [0.2, 1] }, 250);
  clearTimeout(fading);
  if (detail.failed) fading = setTimeout(() => (message.className = "message"), 6000);
});

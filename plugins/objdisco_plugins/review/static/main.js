// Starts the app, and opens the view that the address names.
//
// A view is a function of the address's parameters that returns {element, show, update, key, resize}. `show` fills it once it
// is on the page, `update` gets the cause of each change of state, and `key` returns whether it handled a key.

import { say, state, subscribe, watch } from "./api.js";
import { notice, put } from "./dom.js";
import { showFrame } from "./frame.js";
import { listenForKeys } from "./keys.js";
import { current } from "./routes.js";
import crops from "./views/crops.js";
import exporting from "./views/export.js";
import image from "./views/image.js";
import images from "./views/images.js";
import kinds from "./views/kinds.js";
import split from "./views/split.js";

const VIEWS = new Map(Object.entries({ kinds, crops, split, images, image, export: exporting }));
const main = document.getElementById("view");
let view, resizing;

async function open() {
  const [name, parameters] = current();
  document.querySelector("dialog[open]")?.close();
  const opened = (view = (VIEWS.get(name) ?? kinds)(parameters));
  showFrame();
  put(main, view.element).focus();
  main.scrollTop = 0;
  main.ariaBusy = "true";
  try {
    await view.show();
  } catch (error) {
    if (view === opened) put(main, notice("This page cannot be shown", error.message));
  }
  if (view === opened) main.ariaBusy = "false";
}

await watch();
while (!state) await new Promise((resume) => setTimeout(resume, 200));
subscribe((cause) => {
  showFrame();
  view.update?.(cause);
});
addEventListener("unhandledrejection", (event) => say(event.reason.message, true));
addEventListener("hashchange", open);
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => view.resize?.(), 150);
});
listenForKeys((key, event) => view.key?.(key, event));
open();

// A key presses the control that shows it. A view handles those of its keys that have no control.

const ALIASES = { Delete: "x", Backspace: "x", "=": "+" };

export function listenForKeys(viewKey) {
  addEventListener("keydown", (event) => {
    const { target } = event;
    if (target.matches("input:is([type=text], [type=search])")) return;
    if (target.matches("input") && (event.key.startsWith("Arrow") || event.key === " ")) return;
    if (target.matches("a, button") && ["Enter", " "].includes(event.key)) return;

    const dialog = document.querySelector("dialog[open]");
    let key = ALIASES[event.key] ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
    if (!dialog && viewKey(key, event)) return event.preventDefault();
    if (event.altKey || ((event.ctrlKey || event.metaKey) && !["z", "y"].includes(key))) return;
    if (key === "z" && event.shiftKey) key = "y";
    if (event.repeat && ["Enter", "a", "x"].includes(key)) return; // a held key must not judge pages that nobody has seen

    const controls = [...(dialog ?? document).querySelectorAll("[data-key]")];
    const control = controls.find((control) => control.dataset.key === key && control.checkVisibility());
    if (!control) return;
    event.preventDefault();
    if (control.matches("input[type=search]")) control.focus();
    else control.click();
  });

  // A clicked control does not keep the focus, or the next Enter would press it again.
  addEventListener("click", ({ detail, target }) => {
    if (detail && target.closest("a, button") === document.activeElement) {
      (target.closest("dialog, [tabindex]") ?? document.getElementById("view")).focus({ preventScroll: true });
    }
  });
}

/** Moves the focus among items that are laid out in rows. Returns whether the key was an arrow. */
export function moveFocus(items, key) {
  if (!key.startsWith("Arrow") || !items.length) return false;
  const perRow = items.filter((item) => item.offsetTop === items[0].offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow }[key];
  const at = items.findIndex((item) => item.contains(document.activeElement));
  (at < 0 ? items[0] : items[at + step])?.focus();
  return true;
}

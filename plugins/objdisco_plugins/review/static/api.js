// Talks to the server, and keeps the state that all views share.

export let state = null;
const listeners = new Set();
let actions = Promise.resolve();
let nActions = 0;
let nPending = 0;

/** The listener gets the cause: "action" for one's own, "history" for any other change, "lesson" or "status". */
export const subscribe = (listener) => listeners.add(listener);
export const kindOf = (id) => state.kinds.find((kind) => kind.topics.includes(id)) ?? { id, name: "?", colour: "#888" };
export const keptKinds = () => state.kinds.filter((kind) => !kind.discarded);
export const isUnnamed = (kind) => !kind.named;
export const sizeOf = (kind) => kind.open + kind.accepted;
export const sameObject = (a, b) => a.image === b.image && String(a.box) === String(b.box);
export const say = (text, failed = false) =>
  dispatchEvent(new CustomEvent("message-shown", { detail: { text, failed } }));

export function url(path, query = {}) {
  const pairs = Object.entries({ ...query, run: state?.run }).filter(([, value]) => value != null);
  return `api/${path}?${new URLSearchParams(pairs)}`;
}

export const cropUrl = ({ image, box }) => url(`images/${image}/crop`, { box });

async function request(address, options) {
  const response = await fetch(address, options).catch(() => null);
  document.getElementById("offline").hidden = Boolean(response);
  if (!response) throw new Error(`The app does not answer${options ? ", so that was not saved" : ""}.`);
  if (response.status === 410) location.replace("/");
  const content = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(typeof content.detail === "string" ? content.detail : "That request failed.");
  return content;
}

export const get = (path, query) => request(url(path, query));
export const post = (path, body) =>
  request(url(path), { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

function take(latest, cause) {
  const before = state;
  state = latest;
  if (!before || (!cause && JSON.stringify(before) === JSON.stringify(latest))) return;
  const edits = (version) => version.split(".")[0];
  cause ??=
    edits(before.version) !== edits(latest.version)
      ? "history"
      : before.version !== latest.version
        ? "lesson"
        : "status";
  for (const listener of listeners) listener(cause);
}

/** Sends one action after all earlier ones. Resolves to the answer, or to null if it failed, which the user is told. */
export function act(action, cause = "action") {
  nActions++;
  nPending++;
  return (actions = actions.then(async () => {
    try {
      const answer = await post("actions", action);
      take(answer.state, cause);
      if (answer.message) say(answer.message);
      return answer;
    } catch (error) {
      say(error.message, true);
      return null;
    } finally {
      nPending--;
    }
  }));
}

/** Asks for the state now and then, to see what learning or another tab has changed. */
export async function watch() {
  const before = nPending ? -1 : nActions;
  const latest = await get("state").catch(() => null);
  if (latest && before === nActions) take(latest); // otherwise an action's answer is newer
  setTimeout(watch, document.hidden ? 3000 : 500);
}

addEventListener("beforeunload", (event) => nPending && event.preventDefault());

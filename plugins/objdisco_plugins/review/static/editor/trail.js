// The images that this tab has opened, in order. Previous retraces them, and Next goes on to the most doubtful other.

import { get, state } from "../api.js";

const LONGEST = 400;
let trail = [];

export function visit(index) {
  trail = JSON.parse(sessionStorage[state.run] ?? "[]");
  if (!trail.includes(index)) trail = [...trail, index].slice(-LONGEST);
  sessionStorage[state.run] = JSON.stringify(trail);
}

export const previous = (index) => trail[trail.indexOf(index) - 1];

/** Undefined if no other image is left to check. With `retrace`, it first goes forward again after Previous. */
export async function next(index, retrace) {
  const place = trail.indexOf(index);
  if (retrace && place < trail.length - 1) return trail[place + 1];
  const queue = (await get("queue", { limit: trail.length + 1 })).filter((other) => other !== index);
  const unseen = queue.find((other) => !trail.includes(other));
  return unseen ?? [...trail.slice(place), ...trail].find((other) => queue.includes(other));
}

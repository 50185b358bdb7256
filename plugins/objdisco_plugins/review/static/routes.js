// A view's whole state is in the address, so that Back and a reload return to it.

export function href(view, parameters = {}) {
  const query = String(
    new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null && value !== "")),
  );
  return `#/${view}${query && "?"}${query}`;
}

export function current() {
  const [path, query] = location.hash.slice(2).split("?");
  return [path, Object.fromEntries(new URLSearchParams(query))];
}

export function go(view, parameters) {
  location.hash = href(view, parameters);
}

/** Changes the address without opening the view again, and without a step for Back. */
export const amend = (view, parameters) => history.replaceState(null, "", href(view, parameters));

// The latest of everything, by key. The daemon's events come in under their topics.

export const store = { link: "connecting" };
const listeners = [];

export function set(key, value) {
  store[key] = value;
  for (const [, listener] of listeners.filter(([keys]) => keys.includes(key))) {
    try {
      listener(value);
    } catch (error) {
      reportError(error); // One panel's fault must not freeze the others.
    }
  }
}

export function on(keys, listener) {
  listeners.push([keys.split(" "), listener]);
}

/** Whether the daemon's own mode table allows a request now. */
export const accepts = (request) =>
  store.link === "live" && store.info.accepts[store.state.mode].includes(request);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Do `work` after any of these keys changes: one call at a time, and only while it can be seen. */
export function refresh(keys, restMs, work) {
  let isDue = false;
  let isBusy = false;
  async function wake() {
    isDue = true;
    if (isBusy) return;
    isBusy = true;
    while (isDue && store.link === "live" && !document.hidden) {
      isDue = false;
      await work().catch(console.warn); // A lost link is reported elsewhere, and wakes this again.
      await sleep(restMs);
    }
    isBusy = false;
  }
  on(`${keys} link view`, wake);
  document.addEventListener("visibilitychange", wake);
}

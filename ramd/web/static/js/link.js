// The link to the daemon: requests out, events in, and a warning when they stop coming.

import { $, say, toast } from "./dom.js";
import { sentence } from "./format.js";
import { on, set, sleep, store } from "./store.js";

// The daemon reports its health twice a second.
const STALE_MS = 2000;
const DEAD_MS = 5000;
const RETRY_MS = 700;
const TROUBLES = {
  connecting: () => "Connecting to ramd…",
  stale: (seconds) =>
    `No word from ramd for ${seconds} s, so what you see is stale, and the emergency stop may ` +
    "not get through. Reconnecting…",
  taken: () => "This address now belongs to another robot. Reload the page to see that one.",
};

let heardAt = 0;
let socket;

export function address(path) {
  const url = new URL(`api/${path}`, location.href);
  if (localStorage.token) url.searchParams.set("token", localStorage.token);
  if (store.hello) url.searchParams.set("robot", store.hello.name);
  return url;
}

/** Gives the answer's data, or throws its error. */
export async function ask(request, fields = {}) {
  const options = { method: "POST", body: JSON.stringify(fields), priority: "high" };
  const response = await fetch(address(`request/${request}`), options).catch(() => {
    throw new Error(`${request} did not reach ramd`);
  });
  if (response.status === 401) set("link", "locked");
  if (response.status > 400) throw new Error(await response.text());
  const answer = await response.json();
  if (answer.status !== "ok") throw new Error(answer.error);
  return answer.data;
}

/** For what the user asks: a refusal is shown, and gives null. */
export async function command(request, fields) {
  try {
    return await ask(request, fields);
  } catch (error) {
    toast(sentence(error.message), { isError: true });
    return null;
  }
}

/** By the open socket, which has no queue, and as a request, which needs no socket. */
export function emergencyStop() {
  if (socket?.readyState === WebSocket.OPEN) socket.send("estop");
  return command("estop");
}

function hear(events) {
  for (const [topic, payload] of events) {
    if (topic === "hello" && store.hello && store.hello.name !== payload.name) set("link", "taken");
    if (store.link === "taken") return;
    set(topic, payload);
  }
  heardAt = Date.now();
  if (events[0]?.[0] !== "hello" && store.link !== "live") set("link", "live");
}

function listen() {
  socket = new WebSocket(address("events").href.replace(/^http/, "ws"));
  return new Promise((resolve) => {
    const end = () => {
      socket.onmessage = socket.onclose = null;
      socket.close();
      clearTimeout(timer);
      resolve();
    };
    let timer = setTimeout(end, DEAD_MS);
    socket.onclose = end;
    socket.onmessage = ({ data }) => {
      clearTimeout(timer);
      timer = setTimeout(end, DEAD_MS);
      hear(JSON.parse(data));
    };
  });
}

function showTrouble() {
  document.body.dataset.link = store.link;
  $("#login").hidden = store.link !== "locked";
  say($("#link"), TROUBLES[store.link]?.(Math.ceil((Date.now() - heardAt) / 1000)) ?? "");
}

export async function stayConnected() {
  if (location.hash.startsWith("#token=")) {
    localStorage.token = decodeURIComponent(location.hash.slice("#token=".length));
    history.replaceState(null, "", location.pathname);
  }
  $("#login").onsubmit = (event) => {
    event.preventDefault();
    localStorage.token = event.target.token.value.trim();
    command("status");
  };
  on("link", showTrouble);
  setInterval(() => {
    if (store.link === "live" && Date.now() - heardAt > STALE_MS) set("link", "stale");
    showTrouble();
  }, 500);
  while (store.link !== "taken") {
    await listen();
    if (store.link === "live") set("link", "stale");
    ask("status").catch(() => {}); // A refused WebSocket does not say that it wanted a token.
    await sleep(RETRY_MS);
  }
}

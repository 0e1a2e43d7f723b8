// The page's frame: its views, its theme and its title.

import "./controls.js";
import "./health.js";
import "./knowledge.js";
import "./status.js";
import { $, all, say } from "./dom.js";
import { stayConnected } from "./link.js";
import { live } from "./live.js";
import { runs } from "./runs.js";
import { setup } from "./setup.js";
import { show } from "./stage.js";
import { on, set, store } from "./store.js";

const VIEWS = { live, runs, setup };

function route() {
  const name = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "live";
  for (const link of all("nav a")) link.setAttribute("aria-current", link.hash === `#${name}`);
  for (const part of all("[data-for]")) part.hidden = !part.dataset.for.includes(name);
  show(VIEWS[name]);
  set("view", name);
}

const root = document.documentElement.dataset;
root.theme = localStorage.theme ?? "";
$("#theme").onclick = () => {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.theme = localStorage.theme = root.theme ? "" : usual === "dark" ? "light" : "dark";
};

on("hello", ({ name }) => say($("#name"), name));
on("state link", () => {
  const mode = store.link === "live" ? store.state.mode : "no connection";
  document.title = `${store.hello?.name ?? "ramd"}: ${mode}`;
});
on("info", ({ task }) => {
  if (!task && !location.hash) location.hash = "setup";
});

addEventListener("hashchange", route);
stayConnected();
route();

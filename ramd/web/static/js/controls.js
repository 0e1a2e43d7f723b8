// The buttons that command the robot.

import { $, all, enable, fill, html, swatch, toast } from "./dom.js";
import { actionTint, count } from "./format.js";
import { command, emergencyStop } from "./link.js";
import { accepts, on, store } from "./store.js";

const FIELDS = {
  start: () => ({
    episodes: $("#episodes").value ? Number($("#episodes").value) : null,
    agent: $("#agent").value || null,
  }),
};
const DONE = {
  discard: ({ episode }) => `Episode ${episode} is out of the model.`,
  survey: ({ terrain }) => `Surveyed ${count(Object.keys(terrain).length, "map")}.`,
};

async function press(request, fields = FIELDS[request]?.()) {
  const data = await command(request, fields);
  if (data && DONE[request]) toast(DONE[request](data));
}

async function halt() {
  const data = await emergencyStop();
  if (data) scrollTo(0, 0); // On a phone, the status may be out of sight.
  if (data?.stop_delivered === false) {
    toast("Halted, but the robot did not get the stop. It stops when its move ends.", {
      isError: true,
    });
  }
}

$("#estop").onclick = halt;
addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && halt(), true);
for (const button of all("[data-request]")) button.onclick = () => press(button.dataset.request);

on("hello", ({ agents }) => {
  const options = agents.map((name) => html("option", {}, name));
  fill($("#agent"), html("option", { value: "" }, "as configured"), options);
});

on("info", ({ actions }) => {
  const buttons = Object.keys(actions).map((action) =>
    html(
      "button",
      { "data-request": "move", title: "One move", onclick: () => press("move", { action }) },
      swatch(actionTint(actions, action)),
      action,
    ),
  );
  fill($("#moves"), html("span", { class: "quiet" }, "One move"), buttons);
});

on("state info link", () => {
  for (const button of all("[data-request]")) {
    const { request } = button.dataset;
    enable(button, accepts(request) && (request !== "start" || Boolean(store.info.task)));
  }
});

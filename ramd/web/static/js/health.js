// How each device is doing.

import { $, fill, html, say, swatch } from "./dom.js";
import { capital } from "./format.js";
import { on, store } from "./store.js";

const known = (value, digits, unit) => value != null && `${value.toFixed(digits)} ${unit}`;
const listed = (...parts) => parts.filter(Boolean).join(" · ");

on("health", (health) => {
  const { drivers } = store.info;
  const readings = {
    robot: [known(health.battery_volts, 2, "V"), known(health.battery_percent, 0, "%")],
    ...(drivers.camera && { camera: [known(health.frame_hz, 0, "frames/s")] }),
    pose: [known(health.pose_hz, 0, "Hz"), known(health.pose_age_ms, 0, "ms old")],
    broker: ["connected"],
  };
  const rows = Object.entries(readings).map(([device, parts]) => {
    const fault = health.faults[device];
    return [
      html("dt", {}, swatch(fault ? "var(--bad)" : "var(--good)"), capital(device)),
      html("dd", { class: fault ? "fault" : "" }, fault ?? listed(drivers[device], ...parts)),
    ];
  });
  fill($("#health"), rows);
  const timing = [
    known(health.plan_ms, 0, "ms to plan"),
    known(health.decision_ms, 1, "ms to decide"),
  ];
  say($("#timing"), listed(...timing));
});

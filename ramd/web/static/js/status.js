// The mode, why it is so, and what to do about it.

import { $, fill, html, say } from "./dom.js";
import { capital, sentence } from "./format.js";
import { on, store } from "./store.js";

const BY_ITSELF = "The run then goes on by itself.";
// The first that matches "mode: reason".
const ADVICE = [
  [/^halted/, "Nothing will move until it is cleared. Make sure that all is safe first."],
  [/^waiting: .*[;?]/, BY_ITSELF], // The reason has its own remedy.
  [/^waiting: robot/, `Check that the robot is on, charged and in range. ${BY_ITSELF}`],
  [/^waiting: camera/, `Check its cable, and that no other program has it. ${BY_ITSELF}`],
  [/^waiting: pose/, `Put the robot in clear view, with its marker uncovered. ${BY_ITSELF}`],
  [/^waiting: broker/, `Start the MQTT broker, or mend the network. ${BY_ITSELF}`],
  [/^resetting: driving/, "The next episode begins when it arrives."],
  [/^resetting/, "It goes on once it stands still there, or at once on Resume."],
  [/^paused: (by request|emergency stop|an unfinished)/, "Resume goes on from where it stands."],
  [/^paused: agent/, "Resume tries again with a fresh agent. The log has the details."],
  [/^paused: disk/, "Free some space, then press Resume."],
  [/^paused: .* changed since/, ""],
  [/^paused/, "Press Resume once that is put right."],
  [/^idle: there is no/, ""],
  [/^idle/, "Start begins a run, and the robot will move."],
  [
    /^running/,
    "Click the floor to move the goal.",
    () => store.view === "live" && store.info.task.goal,
  ],
];

let said;

on("state info view", () => {
  if (!store.state || !store.info) return;
  const { mode, reason, run, episode, step } = store.state;
  $("#status").dataset.mode = mode;
  $("#clear").hidden = mode !== "halted";
  say($("#mode"), capital(mode));
  say($("#progress"), run ? `Run ${run} · episode ${episode} · step ${step}` : "");

  const fits = ([pattern, , applies = () => true]) =>
    pattern.test(`${mode}: ${reason}`) && applies();
  const advice = ADVICE.find(fits)?.[1] ?? "";
  const notes = mode === "idle" ? store.info.notes : [];
  const causes = new Set([mode === "halted" ? "emergency stop" : reason, ...notes].filter(Boolean));
  const why = [...causes].map((cause) => `${sentence(cause)} `).join("");
  if (said !== why + advice) fill($("#why"), why, html("span", {}, advice));
  said = why + advice;
});

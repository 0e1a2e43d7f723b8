// The set-up view: draw the arena and the task on the picture, and save them.

import { $, enable, fill, html, say } from "./dom.js";
import { add, asToml, draftOf, fieldsOf, handlesOf, nearest, polygonsOf } from "./draft.js";
import { millimetres } from "./format.js";
import { framing, present } from "./layers.js";
import { ask } from "./link.js";
import { redraw } from "./stage.js";
import { accepts, on, store } from "./store.js";

const CORNERS = "Drag a corner to move it, or click a side to add one there.";
const TOOLS = {
  boundary: [
    "Boundary",
    `Click the corners of the floor that the robot may use, in order. ${CORNERS}`,
  ],
  holes: [
    "Holes",
    "Click around each obstacle, wider than it by the robot’s radius. Press Next hole between them.",
  ],
  safe: [
    "Table edge",
    "On a table, click its corners. No move is sent from the shaded band, so the robot cannot fall.",
  ],
  start: ["Start", "Press where each episode begins, and drag the way that the robot faces."],
  goal: ["Goal", "Click the goal. Drag its rim to change its size."],
  light: ["Light", "Click under the lamp."],
};
const FIELD_NAMES = { 0: "x", 1: "y", heading_deg: "heading °" };

let draft = draftOf({});
let tool = "boundary";
let zoom = 1;
let outcome = ""; // Of the last save, until the next change.
const undos = [];

const handles = () => handlesOf(draft, tool, store.info.robot.radius);

function remember() {
  undos.push(structuredClone(draft));
  outcome = "";
}

function change(edit) {
  remember();
  const result = edit();
  drawPanel();
  return result;
}

function numberRow(place, remove) {
  const inputs = Object.keys(place).map((key) => {
    const onchange = ({ target }) => {
      if (Number.isNaN(target.valueAsNumber)) return void (target.value = place[key]);
      remember();
      place[key] = target.valueAsNumber;
      drawSaving();
    };
    const step = key === "heading_deg" ? 5 : 0.01;
    return html(
      "label",
      {},
      `${FIELD_NAMES[key] ?? key} `,
      html("input", { type: "number", step, value: place[key], onchange }),
    );
  });
  const button =
    remove &&
    html("button", { onclick: () => change(remove), "aria-label": "Remove this corner" }, "×");
  return html("div", { class: "row" }, inputs, button);
}

function drawPanel() {
  const polygons = polygonsOf(draft, tool);
  const rows = polygons?.map((corners, n) => [
    tool === "holes" && html("small", {}, `Hole ${n + 1}`),
    corners.map((corner, at) => numberRow(corner, () => corners.splice(at, 1))),
  ]);
  fill($("#numbers"), rows ?? (draft[tool] && numberRow(draft[tool])));
  say($("#hint"), TOOLS[tool][1]);
  $("#new-hole").hidden = tool !== "holes";
  $("#erase").hidden = !polygons;
  drawSaving();
}

function drawSaving() {
  const isChanged = undos.length > 0;
  for (const id of ["#undo", "#revert"]) enable($(id), isChanged);
  enable($("#save"), isChanged && accepts("save_setup"));
  const obstacle = store.state?.mode === "halted" ? "Clear the emergency stop" : "Stop the run";
  const usual = accepts("save_setup")
    ? "Saving writes to the configuration file, and keeps its comments."
    : `${obstacle} before saving.`;
  say($("#saving"), outcome || usual);
  $("#saving").classList.toggle("error", isChanged && outcome !== "");
  say($("#toml"), asToml(draft));
  redraw();
}

function revert() {
  draft = draftOf(store.info);
  undos.length = 0;
  drawPanel();
}

function chooseTool(name) {
  tool = name;
  // A click should begin a new hole, and not deform a finished one.
  if (tool === "holes" && draft.holes.at(-1)?.length > 2) draft.holes.push([]);
  drawPanel();
}

$("#save").onclick = async () => {
  try {
    await ask("save_setup", fieldsOf(draft));
    outcome = "Saved, but not applied: ";
    undos.length = 0;
    await ask("reload");
    outcome = "Saved and applied.";
  } catch (error) {
    outcome = (undos.length ? "Not saved: " : outcome) + error.message;
  }
  drawSaving();
};
$("#revert").onclick = () => {
  outcome = "";
  revert();
};
$("#undo").onclick = () => {
  [draft, outcome] = [undos.pop(), ""];
  drawPanel();
};
$("#erase").onclick = () => change(() => (draft[tool] = []));
$("#new-hole").onclick = () => chooseTool("holes");
$("#here").onclick = () =>
  change(() => {
    const { x, y, heading_deg } = store.pose;
    add(draft, tool, [x, y].map(millimetres));
    if (tool === "start") draft.start.heading_deg = Math.round(heading_deg);
  });
for (const [id, factor] of [
  ["#zoom-in", 1.4],
  ["#zoom-out", 1 / 1.4],
]) {
  $(id).onclick = () => {
    zoom *= factor;
    redraw();
  };
}

on("info", ({ task }) => {
  const unused = ["goal", "light"].filter((kind) => kind !== (task?.kind ?? "goal"));
  const names = Object.keys(TOOLS).filter((name) => !unused.includes(name));
  if (!names.includes(tool)) tool = "boundary";
  const choice = (name) => ({
    type: "radio",
    name: "tool",
    onchange: () => chooseTool(name),
    ...(name === tool && { checked: "" }),
  });
  fill(
    $("#tools"),
    names.map((name) => html("label", {}, html("input", choice(name)), TOOLS[name][0])),
  );
  if (!undos.length) revert();
});
on("state link", drawSaving);
on("pose health", () => enable($("#here"), Boolean(store.pose) && !store.health?.faults.pose));
addEventListener("beforeunload", (event) => undos.length && event.preventDefault());

export const setup = {
  grab(point, near) {
    const handle = change(() => {
      const held = nearest(handles(), point, near);
      if (!held) add(draft, tool, point, near);
      return held ?? (tool === "start" ? handles()[1] : nearest(handles(), point, 0));
    });
    return (to) => {
      handle.move(to);
      drawPanel();
    };
  },
  scene: () => ({
    ...present(),
    bounds: framing(store.info.arena, true),
    zoom,
    arena: draft,
    task: { ...store.info.task, start: draft.start, goal: draft.goal, light: draft.light },
    reach: store.info.robot.max_move_metres,
    handles: handles().map(({ at }) => at),
    isClickable: true,
  }),
};

// The marks on the floor: the arena, the task, paths and the robot.

import { svg } from "./dom.js";
import { multiples, roundStep } from "./format.js";
import { ahead } from "./projection.js";

const LEAST_ROBOT_PIXELS = 9;

const mark = (kind, d, more = {}) =>
  svg(
    "g",
    { class: kind, ...more },
    ["casing", "line"].map((c) => svg("path", { class: c, d })),
  );

function circle(view, point, pixels) {
  const [u, v] = view.toPixel(point);
  return `M${u - pixels} ${v}a${pixels} ${pixels} 0 0 0 ${2 * pixels} 0a${pixels} ${pixels} 0 0 0 ${-2 * pixels} 0`;
}

function label(view, { x, y }, metres, text) {
  const [u, v] = view.toPixel([x, y - metres]);
  return svg("text", { x: u, y: v, dy: "1.25em" }, text);
}

function arrow(view, pose, length) {
  const [x, y] = ahead(pose, length / 2);
  const barbs = [150, -150].map((degrees) => ahead({ ...pose, x, y }, length * 0.4, degrees));
  return view.line([ahead(pose, -length / 2), [x, y]]) + view.line([barbs[0], [x, y], barbs[1]]);
}

function grid(view) {
  const [[left, top], [right, bottom]] = [
    [0, 16],
    [view.width - 36, view.height - 16],
  ].map(view.toFloor);
  const step = roundStep(70 / view.scale);
  const columns = multiples(step, left, right).map((x) => [x, view.toPixel([x, 0])[0]]);
  const rows = multiples(step, bottom, top).map((y) => [y, view.toPixel([0, y])[1]]);
  const d = [
    ...columns.map(([, u]) => `M${u} 0V${view.height}`),
    ...rows.map(([, v]) => `M0 ${v}H${view.width}`),
  ];
  return [
    svg("path", { class: "grid", d: d.join("") }),
    columns.map(([x, u]) => svg("text", { class: "tick", x: u + 3, y: view.height - 4 }, `${x} m`)),
    rows.map(([y, v]) => svg("text", { class: "tick", x: 4, y: v - 3 }, y)),
  ];
}

function arenaMarks(view, { boundary, holes, safe }, reach) {
  return [
    safe?.length > 0 && [
      // No move is sent from within one move's reach of the edge.
      svg("clipPath", { id: "table" }, svg("path", { d: view.ring(safe) })),
      reach &&
        svg("path", {
          class: "margin",
          d: view.ring(safe),
          "stroke-width": 2 * reach * view.scale,
          "clip-path": "url(#table)",
        }),
      mark("safe", view.ring(safe)),
    ],
    mark("boundary", view.ring(boundary)),
    mark("hole", holes.map(view.ring).join("")),
  ];
}

function taskMarks(view, { start, goal, light, locations = 0, spacing }, radius) {
  const gate = (n) =>
    view.line([-1, 1].map((side) => [start.x + n * spacing, start.y + side * radius]));
  return [
    locations > 0 &&
      mark("marks", Array.from({ length: locations + 1 }, (_, n) => gate(n)).join("")),
    start && [
      mark(
        "start",
        circle(view, [start.x, start.y], radius * view.scale) + arrow(view, start, radius),
      ),
      label(view, start, radius, "start"),
    ],
    goal && [
      mark("goal", circle(view, [goal.x, goal.y], goal.radius * view.scale)),
      label(view, goal, goal.radius, "goal"),
    ],
    light && [
      mark("lamp", circle(view, [light.x, light.y], 9)),
      label(view, light, 9 / view.scale, "light"),
    ],
  ];
}

function robotMarks(view, robot, radius) {
  const nose = [ahead(robot, radius * 1.5), ahead(robot, radius, 22), ahead(robot, radius, -22)];
  const lost = robot.isLost ? "lost" : "";
  return [
    mark(`robot ${lost}`, circle(view, [robot.x, robot.y], radius * view.scale)),
    mark(`nose ${lost}`, view.ring(nose)),
  ];
}

export function overlay(view, scene) {
  const { arena, task, arrows = [], past = [], trail = [], plan = [], robot, handles = [] } = scene;
  const radius = Math.max(scene.radius ?? 0, LEAST_ROBOT_PIXELS / view.scale);
  const dots = (points) => points.map((point) => `${view.line([point])}h0`).join("");
  return [
    arena && arenaMarks(view, arena, scene.reach),
    grid(view),
    arrows.map(({ tint, poses, length }) =>
      mark("arrows", poses.map((pose) => arrow(view, pose, length)).join(""), { "--tint": tint }),
    ),
    task && taskMarks(view, task, radius),
    mark("trail past", past.map(view.line).join("")),
    mark("plan", view.line(plan)),
    mark("trail", view.line(trail)),
    mark("steps", dots(trail.slice(-60))),
    robot && robotMarks(view, robot, radius),
    mark("handle", handles.map((point) => circle(view, point, 6)).join("")),
    scene.crosshair && mark("crosshair", `${view.line([scene.crosshair])}m-12 0h24m-12-12v24`),
  ];
}

// The set-up as it is being drawn, in the fields of `save_setup`.

import { millimetres } from "./format.js";
import { ahead } from "./projection.js";

const [USUAL_GOAL_RADIUS, LEAST_RADIUS] = [0.1, 0.005];

const distance = ([x, y], [u, v]) => Math.hypot(u - x, v - y);

export const draftOf = ({ arena, task }) =>
  structuredClone({
    boundary: arena?.boundary ?? [],
    holes: arena?.holes ?? [],
    safe: arena?.safe ?? [],
    start: task?.start,
    goal: task?.goal,
    light: task?.light && { x: task.light.x, y: task.light.y },
  });

export function fieldsOf({ boundary, holes, safe, ...task }) {
  const drawn = holes.filter((hole) => hole.length);
  const hasArena = boundary.length + drawn.length + safe.length > 0;
  return { ...(hasArena && { boundary, holes: drawn, safe }), ...task };
}

export function asToml(draft) {
  const { boundary, holes, safe, ...task } = fieldsOf(draft);
  const text = (value) =>
    Array.isArray(value)
      ? JSON.stringify(value).replaceAll(",", ", ")
      : `{ ${Object.entries(value)
          .map((pair) => pair.join(" = "))
          .join(", ")} }`;
  const lines = (table) =>
    Object.entries(table)
      .filter(([, value]) => value && value.length !== 0)
      .map(([key, value]) => `${key} = ${text(value)}\n`)
      .join("");
  return `[arena]\n${lines({ boundary, holes, safe })}\n[task]\n${lines(task)}`;
}

/** The polygons that a tool works on, or undefined if it places a point. New corners go to the last. */
export const polygonsOf = (draft, tool) =>
  ({ boundary: [draft.boundary], safe: [draft.safe], holes: draft.holes })[tool];

/** What can be dragged with a tool: { at, move(point) }. */
export function handlesOf(draft, tool, robotRadius) {
  const polygons = polygonsOf(draft, tool);
  if (polygons) return polygons.flat().map((at) => ({ at, move: (to) => Object.assign(at, to) }));
  const place = draft[tool];
  if (!place) return [];
  const centre = { at: [place.x, place.y], move: ([x, y]) => Object.assign(place, { x, y }) };
  const turn = ([x, y]) => {
    if (distance([x, y], centre.at) < robotRadius / 2) return; // A click that slipped.
    place.heading_deg = Math.round((Math.atan2(y - place.y, x - place.x) * 180) / Math.PI);
  };
  const resize = (to) =>
    (place.radius = Math.max(millimetres(distance(to, centre.at)), LEAST_RADIUS));
  if (tool === "start") return [centre, { at: ahead(place, 2 * robotRadius), move: turn }];
  if (tool === "goal") return [centre, { at: [place.x + place.radius, place.y], move: resize }];
  return [centre];
}

function distanceToSide(point, from, to) {
  const along = [0, 1].reduce(
    (sum, axis) => sum + (point[axis] - from[axis]) * (to[axis] - from[axis]),
    0,
  );
  const share = Math.min(Math.max(along / distance(from, to) ** 2, 0), 1);
  return distance(
    point,
    from.map((start, axis) => start + share * (to[axis] - start)),
  );
}

/** A corner goes into a side that is `near`, or else after the last. */
export function add(draft, tool, [x, y], near = 0) {
  const polygons = polygonsOf(draft, tool);
  if (!polygons) {
    const usual = { start: { heading_deg: 0 }, goal: { radius: USUAL_GOAL_RADIUS } }[tool];
    draft[tool] = Object.assign({ x, y }, usual, draft[tool], { x, y });
    return;
  }
  for (const corners of polygons.filter((each) => each.length > 2)) {
    const side = corners.findIndex((to, n) => distanceToSide([x, y], corners.at(n - 1), to) < near);
    if (side >= 0) return void corners.splice(side || corners.length, 0, [x, y]);
  }
  if (!polygons.length) polygons.push([]);
  polygons.at(-1).push([x, y]);
}

export const nearest = (handles, point, near) =>
  handles
    .filter(({ at }) => distance(at, point) <= near)
    .sort((a, b) => distance(a.at, point) - distance(b.at, point))[0];

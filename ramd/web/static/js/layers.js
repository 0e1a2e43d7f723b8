// Which layers are on, and the two that several views share: the camera's picture and the terrain.

import { $, fill, html, swatch } from "./dom.js";
import { floorTint } from "./format.js";
import { address, ask } from "./link.js";
import { around, boundsOf, cornersOf } from "./projection.js";
import { terrainRaster } from "./rasters.js";
import { on, refresh, set, store } from "./store.js";

const STALE_PICTURE_MS = 2000;
const MOST_CLASSES_NAMED = 7;
const { camera, terrain, map, values, policy, heading } = $("#layers").elements;
const rasters = new WeakMap();
let firstSeen;

function readLayers() {
  heading.hidden = !(store.view === "live" && (values.checked || policy.checked));
  camera.parentElement.hidden = !store.hello?.picture || store.view === "runs";
  set("layers", {
    camera: camera.checked && !camera.parentElement.hidden,
    values: values.checked,
    policy: policy.checked,
    heading_deg: heading.value ? Number(heading.value) : null,
  });
}
$("#layers").onchange = readLayers;
on("hello view", readLayers);
on("pose", (pose) => (firstSeen ??= pose));

// With no picture to show the floors, the map does.
on("hello", ({ picture }) => (terrain.checked ||= !picture));
on("view", (view) => (terrain.checked = view === "runs" || store.hello?.picture === null));

refresh("info", 0, async () => set("terrain", (await ask("terrain")).terrain));

// Each picture asks for the next, so a slow link gets fewer and never falls behind.
refresh("layers picture health", 0, async () => {
  if (!store.layers.camera) return;
  const response = await fetch(address("picture.jpg"));
  if (response.status !== 200) return;
  const [image, last] = [await createImageBitmap(await response.blob()), store.picture];
  set("picture", { ...store.hello.picture, image, at: Date.now() });
  last?.image.close();
});

/** The chosen one of these maps, if the layer is on. */
export function terrainLayer(maps) {
  const names = Object.keys(maps ?? {});
  if (String(names) !== String([...map.options].map(({ value }) => value))) {
    fill(
      map,
      names.map((name) => html("option", { value: name }, name)),
    );
  }
  map.hidden = !terrain.checked || names.length < 2;
  const chosen = terrain.checked && maps?.[map.value];
  if (!chosen) return { legend: terrain.checked && maps && html("span", {}, "No terrain map") };
  if (!rasters.has(chosen)) rasters.set(chosen, terrainRaster(chosen));
  const legend = chosen.classes
    .slice(0, MOST_CLASSES_NAMED)
    .map((n) =>
      html(
        "span",
        {},
        swatch(floorTint(chosen, n), "square"),
        n === chosen.unknown ? "unseen" : `${map.value} ${n}`,
      ),
    );
  return { terrain: rasters.get(chosen), legend };
}

/** The robot and the picture as they are now, and a warning if either is old. */
export function present() {
  const { pose, health, picture, layers, info } = store;
  const isLost = Boolean(health?.faults.pose);
  const shown = layers.camera && picture;
  const isStale = shown && Date.now() - picture.at > STALE_PICTURE_MS;
  const warnings = [
    (isStale || (layers.camera && health?.faults.camera)) &&
      (shown ? "The picture is stale." : "No picture yet."),
    isLost && (pose ? "The robot is not seen; this is where it was." : "The robot is not seen."),
  ];
  return {
    picture: shown && { ...picture, isStale },
    robot: pose && { ...pose, isLost },
    radius: info.robot.radius,
    warning: warnings.filter(Boolean).join(" "),
  };
}

/** Bounds that hold the arena; with none, or if `wide`, also all that the camera sees. */
export function framing(arena, wide = false) {
  const seen = store.hello?.picture?.bounds;
  const points = [...(arena?.boundary ?? []), ...(arena?.safe ?? [])];
  if (seen && (wide || !arena)) points.push(...cornersOf(seen));
  return boundsOf(points.length ? points : around(firstSeen ?? { x: 0, y: 0 }, 1.5));
}

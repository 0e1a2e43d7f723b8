// The floor as seen from above. It draws the current view's scene, and gives it clicks in metres.
//
// A view has `scene()`, and either `click(point)` or `grab(point, near)`, which returns what to
// call as the pointer moves on.

import { paintBackdrop } from "./backdrop.js";
import { $, fill, say } from "./dom.js";
import { millimetres } from "./format.js";
import { overlay } from "./overlay.js";
import { projection } from "./projection.js";
import { on, store } from "./store.js";

const NEAR_PIXELS = 14;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const stage = $("#stage");
let current, view, drag, crosshair, isDue;

export function show(next) {
  current = next;
  stage.classList.toggle("draggable", Boolean(next.grab));
  redraw();
}

export function redraw() {
  if (!isDue) requestAnimationFrame(draw);
  isDue = true;
}

function draw() {
  isDue = false;
  if (!store.info) return;
  const scene = current.scene();
  view = projection(scene.bounds, stage.clientWidth, stage.clientHeight, scene.zoom);
  stage.classList.toggle("on-picture", Boolean(scene.picture || scene.values));
  stage.classList.toggle("clickable", Boolean(scene.isClickable));
  paintBackdrop($("#stage canvas"), view, scene);
  fill($("#stage svg"), overlay(view, { ...scene, crosshair }));
  fill($("#legend"), scene.legend);
  say($("#warning"), scene.warning ?? "");
}

function pointOf({ clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return view.toFloor([clientX - left, clientY - top]).map(millimetres);
}

const showPlace = (point) =>
  say($("#cursor"), point ? `x ${point[0].toFixed(2)}  y ${point[1].toFixed(2)} m` : "");

stage.onclick = (event) => view && current.click?.(pointOf(event));
stage.onpointerdown = (event) => {
  if (!view || event.button || !current.grab) return;
  drag = current.grab(pointOf(event), NEAR_PIXELS / view.scale);
  stage.setPointerCapture(event.pointerId);
};
stage.onpointermove = (event) => {
  if (!view) return;
  showPlace(pointOf(event));
  drag?.(pointOf(event));
};
stage.onlostpointercapture = () => (drag = null);
stage.onpointerleave = () => showPlace(null);

stage.onkeydown = (event) => {
  if (!view) return;
  if (event.key in ARROWS) {
    const metres = (event.shiftKey ? 2 : 20) / view.scale;
    crosshair ??= view.toFloor([view.width / 2, view.height / 2]);
    crosshair = crosshair.map((at, axis) => millimetres(at + metres * ARROWS[event.key][axis]));
    showPlace(crosshair);
  } else if (event.key === "Enter" && crosshair) {
    (current.click ?? current.grab)?.(crosshair, 0);
  } else return;
  event.preventDefault();
  redraw();
};
stage.onblur = () => {
  showPlace((crosshair = null));
  redraw();
};

new ResizeObserver(redraw).observe(stage);
on("info state pose health picture layers terrain", redraw);

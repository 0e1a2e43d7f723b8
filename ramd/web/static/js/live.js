// The live view: the run as it happens.

import { rewardChart } from "./chart.js";
import { $, fill, html, say, swatch, toast } from "./dom.js";
import { RAMP, actionTint, short } from "./format.js";
import { framing, present, terrainLayer } from "./layers.js";
import { ask, command } from "./link.js";
import { valueRaster } from "./rasters.js";
import { redraw } from "./stage.js";
import { accepts, refresh, store } from "./store.js";
import { trails } from "./trails.js";

const plan = { path: [] }; // A layer is null if this agent never has it.

function currentTrail() {
  const [trail, { run, episode }] = [trails.at(-1), store.state];
  return trail?.run === run && trail.episode === episode ? trail : null;
}

/** Where the next decision is, or was just now, made. Undefined stands for the start. */
function planOrigin() {
  const { mode, reason } = store.state;
  if (mode === "resetting" && !reason.startsWith("driving")) return undefined;
  return (mode === "running" && currentTrail()?.end) || store.pose;
}

function keepFresh(layer, keys, restMs, fields, convert) {
  refresh(`health layers ${keys}`, restMs, async () => {
    const wanted = store.view === "live" && fields();
    const data = wanted && (await ask("inspect", { layer, ...wanted }));
    plan[layer] = data?.run ? (convert(data) ?? null) : undefined;
    redraw();
  });
}

const atHeading = (layer) => () => store.layers[layer] && { heading_deg: store.layers.heading_deg };

keepFresh(
  "path",
  "step",
  150,
  () => store.state.run && { pose: planOrigin() },
  ({ path }) => path,
);
keepFresh("values", "info", 600, atHeading("values"), (data) => data.values && valueRaster(data));
keepFresh(
  "policy",
  "info",
  1500,
  atHeading("policy"),
  ({ arrows, spacing }) =>
    arrows &&
    arrows.length > 0 &&
    [...Map.groupBy(arrows, (arrow) => arrow[3])].sort().map(([action, own]) => ({
      action,
      tint: actionTint(store.info.actions, action),
      length: 0.55 * spacing,
      poses: own.map(([x, y, heading_deg]) => ({ x, y, heading_deg })),
    })),
);

let charted;
refresh("episode state", 500, async () => {
  const now = [store.state.run, store.state.episode].join();
  if (store.view !== "live" || charted === now) return;
  const run = store.state.run ?? (await ask("runs")).runs[0]?.run;
  fill($("#rewards"), rewardChart(run && (await ask("history", { run }))));
  say($("#rewards-of"), run ? `run ${run}` : "");
  charted = store.state.run && now;
});

function legendOf(layer, entries) {
  if (!store.layers[layer]) return null;
  if (plan[layer]) return entries(plan[layer]);
  return html(
    "span",
    {},
    plan[layer] === null ? `This agent shows no ${layer}` : `No ${layer} yet`,
  );
}

const ramp = ({ low, high }) =>
  html(
    "span",
    {},
    `value ${short(low)}`,
    html("i", { class: "ramp", "--ramp": `linear-gradient(90deg, ${RAMP})` }),
    short(high),
  );

const mayMoveGoal = () => accepts("set_goal") && Boolean(store.info.task?.goal);

async function moveGoal({ x, y }) {
  const was = store.info.task.goal;
  if (await command("set_goal", { x, y })) {
    toast(`The goal is now at ${x.toFixed(2)}, ${y.toFixed(2)}.`, { undo: () => moveGoal(was) });
  }
}

export const live = {
  click: ([x, y]) => mayMoveGoal() && moveGoal({ x, y }),
  scene() {
    const { arena, task } = store.info;
    const { terrain, legend } = terrainLayer(store.terrain);
    const trail = currentTrail();
    return {
      ...present(),
      bounds: framing(arena),
      arena,
      task,
      terrain,
      values: store.layers.values && plan.values,
      arrows: (store.layers.policy && plan.policy) || [],
      past: trails.filter((each) => each !== trail).map(({ points }) => points),
      trail: trail?.points,
      plan: plan.path ?? [],
      isClickable: mayMoveGoal(),
      legend: [
        legend,
        legendOf("values", ramp),
        legendOf("policy", (groups) =>
          groups.map(({ action, tint }) => html("span", {}, swatch(tint), action)),
        ),
        html("span", {}, html("i", { class: "stroke" }), "trail"),
        plan.path?.length > 1 && html("span", {}, html("i", { class: "stroke dashed" }), "plan"),
      ],
    };
  },
};

// Earlier runs, and their replay.

import { rewardChart } from "./chart.js";
import { $, fill, html, say } from "./dom.js";
import { count, short, spaced } from "./format.js";
import { framing, terrainLayer } from "./layers.js";
import { address, command } from "./link.js";
import { redraw } from "./stage.js";
import { on, refresh, sleep, store } from "./store.js";

const [STEP_MS, LONGEST_REPLAY_MS, BETWEEN_EPISODES_MS] = [130, 20000, 500];
const listed = new Map();
let shown; // { history, maps, episode, replay }
let playing; // A token, so that only the latest playback goes on.
let asked = 0; // The same for answers, which may overtake one another.

function runButton({ run, label, agent, started_at, finished, episodes, goals, steps }) {
  const when = new Date(started_at * 1000).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return html(
    "button",
    { id: `run-${run}`, "aria-current": run === shown?.history.run, onclick: () => openRun(run) },
    html("span", {}, `${run} · ${label ?? agent}`),
    html("small", {}, finished ? when : "unfinished"),
    html("small", {}, `${count(episodes, "episode")}, ${count(goals, "goal")}`),
    html("small", {}, count(steps, "step")),
  );
}

function drawList() {
  const focused = document.activeElement.id;
  const buttons = [...listed.values()].sort((a, b) => b.run - a.run).map(runButton);
  fill(
    $("#run-list"),
    buttons.length ? buttons : html("p", { class: "quiet" }, "There are none yet."),
  );
  if (focused.startsWith("run-")) $(`#${focused}`).focus();
  $("#older").hidden = !listed.size || listed.has(1);
}

async function list(before) {
  for (const summary of (await command("runs", { before }))?.runs ?? [])
    listed.set(summary.run, summary);
  drawList();
}

async function openRun(run) {
  stop();
  const mine = ++asked;
  const [history, maps] = await Promise.all(
    ["history", "terrain"].map((name) => command(name, { run })),
  );
  if (mine !== asked || !history || !maps) return;
  shown = { history, maps: maps.terrain };
  say($("#replay-of"), `Run ${run}`);
  $("#csv").href = address(`runs/${run}.csv`);
  $("#episode").max = Math.max(history.episodes, 1);
  drawList();
  await openEpisode(history.points.at(-1)?.episode ?? 1);
}

async function openEpisode(wanted, atStart = false) {
  const [mine, { history }] = [++asked, shown];
  const episode = Math.max(Math.min(Math.round(wanted) || 1, history.episodes), 1);
  const replay = await command("replay", { run: history.run, episode });
  if (mine !== asked || !replay) return;
  Object.assign(shown, { episode, replay });
  $("#episode").value = episode;
  $("#moment").max = Math.max(replay.poses.length - 1, 0);
  fill($("#history"), rewardChart(history, episode, openEpisode));
  seek(atStart ? 0 : replay.poses.length);
}

function seek(moment) {
  $("#moment").value = moment;
  const { poses, result, reward, discarded } = shown.replay;
  const [step = 0, , , , action] = poses[$("#moment").value] ?? [];
  const ending = `${spaced(result ?? "unfinished")}, reward ${short(reward)}${discarded ? ", discarded" : ""}`;
  say(
    $("#replaying"),
    `Step ${step} of ${poses.at(-1)?.[0] ?? 0}${action ? ` (${action})` : ""} · ${ending}`,
  );
  redraw();
}

function stop() {
  playing = null;
  say($("#play"), "Play");
}

/** From the current step, and on through the later episodes. */
async function play() {
  const [mine, moment] = [(playing = {}), $("#moment")];
  say($("#play"), "Hold");
  if (moment.value === moment.max) seek(0);
  while (store.view === "runs" && store.link === "live") {
    const hasEnded = moment.value === moment.max;
    if (hasEnded && shown.episode >= shown.history.episodes) break;
    await sleep(hasEnded ? BETWEEN_EPISODES_MS : Math.min(STEP_MS, LONGEST_REPLAY_MS / moment.max));
    if (playing !== mine) return;
    if (hasEnded) await openEpisode(shown.episode + 1, true);
    else seek(moment.valueAsNumber + 1);
  }
  stop();
}

$("#play").onclick = () => (playing ? stop() : shown?.replay && play());
$("#moment").oninput = ({ target }) => shown?.replay && seek(target.value);
$("#episode").onchange = ({ target }) => shown && openEpisode(target.valueAsNumber);
$("#older").onclick = () => list(Math.min(...listed.keys()));

on("hello", () => {
  listed.clear(); // A daemon that has come back may have another journal.
  stop();
  shown = undefined;
  asked++;
});

refresh("state", 2000, async () => {
  if (store.view !== "runs") return;
  await list(null);
  if (!shown && listed.size) await openRun(Math.max(...listed.keys()));
  $("#replay").hidden = !shown || store.view !== "runs";
});

export const runs = {
  scene() {
    const { arena, task, radius } = shown?.history ?? store.info;
    const poses = shown?.replay?.poses ?? [];
    const points = poses.map((pose) => pose.slice(1, 3));
    const moment = $("#moment").valueAsNumber;
    const [, x, y, heading_deg] = poses[moment] ?? [];
    return {
      ...terrainLayer(shown?.maps),
      bounds: framing(arena),
      arena,
      task,
      radius,
      past: [points],
      trail: points.slice(0, moment + 1),
      robot: poses.length > 0 && { x, y, heading_deg },
    };
  },
};

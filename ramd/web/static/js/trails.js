// Where the robot has been in the last few episodes.

import { ask } from "./link.js";
import { on, refresh, set, store } from "./store.js";

const [MOST_EPISODES, MOST_POINTS] = [6, 2000];
export const trails = []; // Oldest first: { run, episode, step, points, end }.

function trailOf(run, episode) {
  if (trails.at(-1)?.run !== run) trails.length = 0;
  if (trails.at(-1)?.episode !== episode) trails.push({ run, episode, step: 0, points: [] });
  if (trails.length > MOST_EPISODES) trails.shift();
  return trails.at(-1);
}

on("step", ({ run, episode, step, before, after }) => {
  const trail = trailOf(run, episode);
  if (step > trail.step + 1) return set("gap");
  const added = (step === 1 ? [before, after] : [after]).map(({ x, y }) => [x, y]);
  if (step > trail.step) {
    Object.assign(trail, {
      step,
      end: after,
      points: [...trail.points, ...added].slice(-MOST_POINTS),
    });
  }
});

// After opening the page or losing the link, the journal has the steps that were missed.
refresh("gap", 300, async () => {
  const { run, episode } = store.state;
  const { poses } = run ? await ask("replay", { run, episode }) : { poses: [] };
  if (!poses.length || store.state.episode !== episode) return;
  const [step, x, y, heading_deg] = poses.at(-1);
  const points = poses.map((pose) => pose.slice(1, 3));
  const trail = trailOf(run, episode);
  if (step > trail.step) Object.assign(trail, { step, points, end: { x, y, heading_deg } });
});

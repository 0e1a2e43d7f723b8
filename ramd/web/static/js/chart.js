// Reward per episode.

import { html, svg } from "./dom.js";
import { multiples, roundStep, short, spaced } from "./format.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [360, 104, 32, 352, 7, 86];
const SHAPES = {
  goal: "M-1 0a1 1 0 0 0 2 0a1 1 0 0 0-2 0",
  out_of_bounds: "M-1.2-1h2.4L0 1.2z",
  other: "M-.8-.8h1.6v1.6h-1.6z",
};

/** `choose` is called with the episode nearest to a click. */
export function rewardChart(history, chosen, choose) {
  const points = history?.points ?? [];
  if (!points.length) return html("p", { class: "quiet" }, "No episode has ended yet.");
  const rewards = points.map(({ reward }) => reward);
  const step = roundStep((Math.max(...rewards, 0) - Math.min(...rewards, 0) || 1) / 3);
  const low = Math.floor(Math.min(...rewards, 0) / step) * step;
  const high = Math.max(Math.ceil(Math.max(...rewards, 0) / step) * step, low + step);
  const last = Math.max(points.at(-1).episode, 5);
  const x = (episode) => LEFT + ((episode - 0.5) / last) * (RIGHT - LEFT);
  const y = (reward) => BOTTOM - ((reward - low) / (high - low)) * (BOTTOM - TOP);
  const size = Math.max(Math.min(110 / points.length, 3.2), 1.2);

  const rules = multiples(step, low - step / 2, high + step / 2).map((reward) => [
    svg("path", { class: "rule", d: `M${LEFT} ${y(reward)}H${RIGHT}` }),
    svg("text", { x: LEFT - 5, y: y(reward) + 3, "text-anchor": "end" }, short(reward)),
  ]);
  const ticks = multiples(roundStep(Math.max(last / 7, 1)), 1, last).map((episode) =>
    svg("text", { x: x(episode), y: HEIGHT - 3, "text-anchor": "middle" }, episode),
  );
  const marks = points.map(({ episode, reward, steps, result }) =>
    svg(
      "path",
      {
        class: result ?? "mixed",
        d: SHAPES[result] ?? SHAPES.other,
        transform: `translate(${x(episode)} ${y(reward)}) scale(${size})`,
      },
      svg(
        "title",
        {},
        `Episode ${episode}: ${spaced(result ?? "mixed")}, ${steps} steps, ${short(reward)}`,
      ),
    ),
  );
  const ringed = chosen && points.find(({ episode }) => episode >= chosen);
  const onclick = ({ clientX, currentTarget }) => {
    const box = currentTarget.getBoundingClientRect();
    const share = (((clientX - box.left) / box.width) * WIDTH - LEFT) / (RIGHT - LEFT);
    choose?.(Math.ceil(share * last));
  };
  const label = `Reward per episode, from ${short(rewards[0])} to ${short(rewards.at(-1))}`;
  return [
    svg(
      "svg",
      {
        class: "chart",
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        role: "img",
        "aria-label": label,
        onclick,
      },
      rules,
      ticks,
      svg("polyline", { class: "curve", points: points.map((p) => [x(p.episode), y(p.reward)]) }),
      marks,
      ringed &&
        svg("circle", { class: "chosen", cx: x(ringed.episode), cy: y(ringed.reward), r: 6 }),
    ),
    history.per_point > 1 &&
      html("p", { class: "quiet" }, `Each point is the mean of ${history.per_point} episodes.`),
  ];
}

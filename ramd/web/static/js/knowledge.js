// What the agent has learned: its outcome fans, its classifiers' scores, and its other facts.

import { $, fill, html, say, svg, swatch } from "./dom.js";
import { actionTint, floorTint, multiples, roundStep, short, spaced } from "./format.js";
import { ask } from "./link.js";
import { on, refresh, store } from "./store.js";

const REACH = 76; // The longest likely outcome, in the drawing's units.
const RARE = 0.02; // Rarer outcomes may fall off the drawing.
const SHOWN_ELSEWHERE = ["scores", "classifier", "classifiers", "remaining"];

const note = (text) => html("p", { class: "quiet" }, text);
const nameOf = (floor) =>
  Object.entries(floor)
    .map((pair) => pair.join(" "))
    .join(", ") || "the whole floor";

/** The robot faces up. Each outcome is an arc, as dark as it is likely. */
function drawFan({ action, outcomes, tries }, scale) {
  const most = Math.max(...outcomes.map((outcome) => outcome[3]));
  const arcs = outcomes.map(([ahead, left, , weight]) => {
    const [x, y, share] = [-left * scale, -ahead * scale, Math.sqrt(weight / most)];
    return [
      svg("path", { d: `M0 0Q0 ${y / 2} ${x} ${y}`, opacity: 0.05 + 0.22 * share }),
      svg("circle", { cx: x, cy: y, r: 1 + share, opacity: 0.25 + 0.6 * share }),
    ];
  });
  return svg(
    "g",
    { "--tint": actionTint(store.info.actions, action), opacity: tries ? 1 : 0.4 },
    arcs,
  );
}

function drawFloors(fans) {
  const likely = fans.flatMap((fan) => fan.outcomes).filter((outcome) => outcome[3] >= RARE);
  const longest = Math.max(...likely.map(([ahead, left]) => Math.hypot(ahead, left)), 0.005);
  const [scale, ring] = [REACH / longest, roundStep(longest / 2.5)];
  const behind = Math.max(...likely.map(([ahead]) => -ahead * scale), 0) + 8;
  const viewBox = `-85 ${-REACH - 12} 170 ${REACH + 12 + behind}`;
  return [...Map.groupBy(fans, (fan) => nameOf(fan.floor))].map(([name, own]) => {
    const tints = Object.entries(own[0].floor).map(([map, n]) =>
      floorTint(store.terrain?.[map], n),
    );
    const tally = ({ action, tries }) =>
      html(
        "li",
        {},
        swatch(actionTint(store.info.actions, action)),
        `${action} `,
        html("b", {}, tries),
      );
    return html(
      "figure",
      {},
      html(
        "figcaption",
        {},
        tints.map((tint) => swatch(tint, "square")),
        name,
      ),
      svg(
        "svg",
        { class: "fan", viewBox, role: "img", "aria-label": `Outcomes on ${name}` },
        multiples(ring, ring / 2, 1.1 * longest).map((metres) =>
          svg("circle", { class: "ring", r: metres * scale }),
        ),
        svg("text", { x: Math.min(ring * scale + 2, 60), y: 3 }, `${short(ring * 100)} cm`),
        own.map((fan) => drawFan(fan, scale)),
        svg("path", { class: "body", d: "M0-5 5 6 0 3-5 6z" }),
      ),
      html("ul", { "aria-label": "Times tried" }, own.map(tally)),
    );
  });
}

function drawScores({ scores = {}, remaining }) {
  const rows = Object.entries(scores ?? {}).filter(([, score]) => typeof score === "number");
  const whole = remaining ? Math.max(...rows.map(([, score]) => score)) || 1 : 1;
  const meaning = remaining
    ? "Each classifier’s error; less is better"
    : "Chance that each classifier matters";
  return (
    rows.length > 0 && [
      note(meaning),
      rows.map(([name, score]) => [
        html(remaining?.includes(name) === false ? "s" : "span", {}, name),
        html("span", { class: "meter", "--share": `${(100 * score) / whole}%` }),
        remaining
          ? html("span", {}, short(score))
          : html("span", {}, `${Math.round(100 * score)}%`),
      ]),
    ]
  );
}

function* factLines({ changes, borders, slopes, ...others }) {
  if (slopes) yield "It has found a slope.";
  for (const { episode, what, factor, classes } of Array.isArray(changes)
    ? changes.slice(-3)
    : []) {
    const change =
      what === "speed" ? `its speed changed by ${factor}×` : `${nameOf(classes ?? {})} changed`;
    yield `In episode ${episode}, ${change}.`;
  }
  for (const [name, fact] of Object.entries(others)) {
    const text = JSON.stringify(fact);
    if (!SHOWN_ELSEWHERE.includes(name) && text.length < 80) yield `${spaced(name)}: ${text}`;
  }
}

on("model state", () => {
  const { run, exploring } = store.model ?? {};
  say(
    $("#learner"),
    store.state.agent + (run && run === store.state.run && exploring ? ", exploring" : ""),
  );
});

on("model", ({ facts }) => {
  fill($("#scores"), drawScores(facts));
  fill(
    $("#facts"),
    [...factLines(facts)].map((line) => html("li", {}, line)),
  );
});

refresh("health", 700, async () => {
  if (store.view !== "live") return;
  const { run, fans, has_more } = await ask("inspect", { layer: "outcomes" });
  const begins = store.state.run ? "goes on" : "starts";
  fill(
    $("#fans"),
    !run && note(`Its model shows here once a run ${begins}.`),
    run && !fans?.length && note("This agent keeps no model of its outcomes on each floor."),
    fans?.length > 0 && drawFloors(fans),
    has_more && note("There are more than can be shown."),
  );
});

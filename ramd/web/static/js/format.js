// Words, numbers and colours.

const ACTIONS = ["#3b8ff0", "#f08a24", "#c565e0", "#14b8a6", "#ef5d8f", "#8fb81f", "#a3765a"];
const FLOORS = ["#6aa5d8", "#e0b069", "#7cc48f", "#d58bb8", "#a99be6", "#e58a76", "#69c9cc"];
const UNSEEN = "#8b929c";
export const RAMP = ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"];

export const actionTint = (actions, name) =>
  ACTIONS[Math.max(Object.keys(actions).indexOf(name), 0) % ACTIONS.length];

export const floorTint = (map, number) =>
  number === map?.unknown ? UNSEEN : FLOORS[number % FLOORS.length];

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) =>
  (/^\w+[._]/.test(text) ? text : capital(text)) + (/[.?]$/.test(text) ? "" : ".");
export const spaced = (name) => name.replaceAll("_", " ");
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const short = (number) => String(Number(number.toPrecision(3)));
export const millimetres = (metres) => Math.round(metres * 1000) / 1000;

/** A round step of at least this size. */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

/** The multiples of `step` between two numbers. */
export function multiples(step, from, to) {
  const first = Math.ceil(from / step);
  const length = Math.floor(to / step) - first + 1;
  return Array.from({ length }, (_, n) => Number(((first + n) * step).toPrecision(10)));
}

// Between metres on the floor and pixels on the stage. Bounds are [left, bottom, right, top].

export function boundsOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

export const cornersOf = ([left, bottom, right, top]) => [
  [left, bottom],
  [right, top],
];
export const around = ({ x, y }, metres) => [
  [x - metres, y - metres],
  [x + metres, y + metres],
];

/** A view that holds these bounds, with a margin. */
export function projection([left, bottom, right, top], width, height, zoom = 1) {
  const margin = 0.055 * Math.max(right - left, top - bottom);
  const scale =
    zoom * Math.min(width / (right - left + 2 * margin), height / (top - bottom + 2 * margin));
  const [x0, y0] = [
    width / 2 - (scale * (left + right)) / 2,
    height / 2 + (scale * (bottom + top)) / 2,
  ];
  const toPixel = ([x, y]) => [x0 + scale * x, y0 - scale * y];
  return {
    width,
    height,
    scale,
    toPixel,
    toFloor: ([u, v]) => [(u - x0) / scale, (y0 - v) / scale],
    line: (points) => (points.length ? `M${points.map(toPixel).join("L")}` : ""),
    ring: (points) => (points.length ? `M${points.map(toPixel).join("L")}Z` : ""),
    box: ([l, b, r, t]) => [...toPixel([l, t]), scale * (r - l), scale * (t - b)],
  };
}

/** The point that lies so far from a pose, in the direction that it faces plus `degrees`. */
export function ahead({ x, y, heading_deg }, metres, degrees = 0) {
  const angle = ((heading_deg + degrees) * Math.PI) / 180;
  return [x + metres * Math.cos(angle), y + metres * Math.sin(angle)];
}

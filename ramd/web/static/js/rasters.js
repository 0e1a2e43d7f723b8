// Terrain maps and values, as small images that know their place on the floor.

import { RAMP, floorTint } from "./format.js";

const channels = (tint) => [1, 3, 5].map((at) => parseInt(tint.slice(at, at + 2), 16));

function raster(columns, rows, bounds, paint) {
  const image = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  const pixels = new ImageData(columns, rows);
  paint((index, colour) => pixels.data.set([...colour, 255], 4 * index));
  image.getContext("2d").putImageData(pixels, 0, 0);
  return { image, bounds };
}

export const terrainRaster = (map) =>
  raster(map.columns, map.rows, map.bounds, (put) => {
    for (let span = 0, at = 0; span < map.spans.length; span += 2) {
      const colour = channels(floorTint(map, map.spans[span]));
      for (const end = at + map.spans[span + 1]; at < end; at++) put(at, colour);
    }
  });

export function valueRaster({ values, bounds }) {
  const known = values
    .flat()
    .filter((value) => value !== null)
    .sort((a, b) => a - b);
  if (!known.length) return false;
  // A few doomed places along the edge would otherwise take up the whole scale.
  const [low, high] = [known[Math.floor(known.length / 20)], known.at(-1)];
  const stops = RAMP.map(channels);
  const painted = raster(values[0].length, values.length, bounds, (put) =>
    values.flat().forEach((value, index) => {
      if (value === null) return;
      const place = Math.max((value - low) / (high - low || 1), 0) * (stops.length - 1);
      const [below, above] = [stops[Math.floor(place)], stops[Math.ceil(place)]];
      put(
        index,
        below.map((level, n) => level + (above[n] - level) * (place % 1)),
      );
    }),
  );
  return { ...painted, low, high };
}

// The images under the marks: the camera's picture, the terrain and the values.

export function paintBackdrop(canvas, view, { picture, terrain, values, arena }) {
  const size = [view.width, view.height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);

  function paint(layer, outline, opacity) {
    if (!layer) return;
    pen.save();
    if (outline) pen.clip(new Path2D(view.ring(outline)));
    pen.globalAlpha = opacity;
    pen.drawImage(layer.image, ...view.box(layer.bounds));
    pen.restore();
  }
  paint(picture, picture?.outline, picture?.isStale ? 0.35 : 1);
  if (picture && arena?.boundary.length > 2) {
    // Dim what lies outside the arena.
    Object.assign(pen, { globalCompositeOperation: "source-atop", fillStyle: "#10151c66" });
    pen.fill(
      new Path2D(`M0 0H${view.width}V${view.height}H0Z${view.ring(arena.boundary)}`),
      "evenodd",
    );
    pen.globalCompositeOperation = "source-over";
  }
  paint(terrain, arena?.boundary, picture ? 0.65 : 0.45);
  paint(values, arena?.boundary, 0.78);
}

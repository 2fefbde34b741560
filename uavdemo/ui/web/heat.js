// Lays a heatmap, outlines and sampling points over a canvas that a Painter has drawn.

// A map arrives as grey pictures with one pixel for a cell. They are enlarged first and coloured
// afterwards, as on the server, so the map is exact at any zoom.
class HeatPainter {
  constructor(loaded) {
    Object.assign(this, { loaded, images: new Map(), pen: new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }) });
  }
  keep(grids) {
    const load = (src) => this.images.get(src) ?? Object.assign(new Image(), { src, onload: this.loaded });
    this.images = new Map(grids.map(({ url }) => [url, load(url)]));
  }
  get ready() { return [...this.images.values()].every((image) => image.complete); }

  paint(canvas, camera, grids, colours, opacity) {
    if (!grids.length || !this.ready || !canvas.width || !canvas.height) return;
    const { pen } = this;
    [pen.canvas.width, pen.canvas.height] = [canvas.width, canvas.height];
    pen.setTransform(pictureToCanvas(camera));
    pen.fillRect(0, 0, ...camera.size);
    pen.globalCompositeOperation = "lighten"; // where tiles overlap, the hotter one shows
    for (const { url, region: [left, top, right, bottom], corner, cell } of grids) {
      const image = this.images.get(url);
      const tile = new Path2D();
      tile.rect(left, top, right - left, bottom - top);
      pen.save();
      pen.clip(tile);
      pen.drawImage(image, ...corner, image.width * cell[0], image.height * cell[1]);
      pen.restore();
    }
    const pixels = pen.getImageData(0, 0, canvas.width, canvas.height);
    for (let { data } = pixels, i = 0; i < data.length; i += 4) {
      const colour = colours[data[i]];
      data[i] = colour[0];
      data[i + 1] = colour[1];
      data[i + 2] = colour[2];
      data[i + 3] *= opacity;
    }
    pen.putImageData(pixels, 0, 0);
    canvas.getContext("2d").drawImage(pen.canvas, 0, 0);
  }
}

function pictureToCanvas({ screen, scale, centre }) {
  return new DOMMatrix().scale(devicePixelRatio).translate(screen[0] / 2, screen[1] / 2).scale(scale).translate(-centre[0], -centre[1]);
}

function paintOutlines(canvas, camera, outlines, width, alpha = 1) {
  const pen = canvas.getContext("2d");
  pen.save();
  pen.setTransform(pictureToCanvas(camera));
  Object.assign(pen, { lineWidth: width / camera.scale, globalAlpha: alpha });
  for (const { box: [x1, y1, x2, y2], colour, dashed } of outlines) {
    pen.strokeStyle = colour;
    pen.setLineDash(dashed ? [4 * pen.lineWidth, 3 * pen.lineWidth] : []);
    pen.strokeRect(x1, y1, x2 - x1, y2 - y1);
  }
  pen.restore();
}

function paintPoints(canvas, camera, points, colour) {
  const pen = canvas.getContext("2d");
  const heaviest = Math.max(...points.map((point) => Math.abs(point[2]))) || 1;
  pen.save();
  pen.setTransform(pictureToCanvas(camera));
  Object.assign(pen, { lineWidth: 1.5 / camera.scale, strokeStyle: colour, fillStyle: colour, globalAlpha: 0.85 });
  for (const [x, y, weight] of points) {
    pen.beginPath();
    pen.arc(x, y, Math.sqrt(3 + 80 * Math.abs(weight) / heaviest) / camera.scale, 0, 2 * Math.PI);
    if (weight > 0) pen.fill();
    pen.stroke();
  }
  pen.restore();
}

function paintCross(canvas, camera, [x, y], strokeStyle) {
  const [pen, arm] = [canvas.getContext("2d"), 7 / camera.scale];
  pen.save();
  pen.setTransform(pictureToCanvas(camera));
  Object.assign(pen, { lineWidth: 1.5 / camera.scale, strokeStyle });
  pen.stroke(new Path2D(`M${x - arm} ${y}h${2 * arm}M${x} ${y - arm}v${2 * arm}`));
  pen.restore();
}

// Draws a part of the picture, with outlines, on a canvas.

// An uploaded JPEG is decoded here while the models run, instead of being fetched back afterwards.
let opened;
window.addEventListener("change", ({ target: { files } }) => {
  if (files?.length !== 1 || files[0].type !== "image/jpeg" || files[0].size > 3e6) return;
  const latest = (opened = { bytes: files[0].size });
  createImageBitmap(files[0]).then((bitmap) => (latest.bitmap = bitmap), () => {});
}, true);

class Painter {
  // `loaded` is called whenever a layer arrives. Tiles are fetched only once they are in view.
  // `before` has a coarser copy of the same picture, to draw until this one has arrived.
  constructor(layers, loaded, before) {
    Object.assign(this, { layers, loaded, images: new Map(), draft: before?.overview });
    const [{ original_bytes, box }] = layers;
    const ours = opened?.bitmap?.width === box[2] && opened.bytes === original_bytes;
    if (ours) this.images.set(layers[0], opened.bitmap);
    opened = null;
  }
  image(layer) {
    if (!this.images.has(layer)) this.images.set(layer, Object.assign(new Image(), { src: layer.url, onload: this.loaded }));
    const image = this.images.get(layer);
    return image.complete !== false && image.width ? image : null;
  }
  get overview() { return this.image(this.layers[0]) ?? this.draft; }
  get ready() { return Boolean(this.overview); }

  paint(canvas, [width, height], { centre, scale }, shapes, { hatched = [], chosen } = {}) {
    const ratio = window.devicePixelRatio;
    [canvas.width, canvas.height] = [Math.round(width * ratio), Math.round(height * ratio)];
    const pen = canvas.getContext("2d");
    const place = (box) => {
      const [x1, y1, x2, y2] = box.map((edge, i) => Math.round(((edge - centre[i % 2]) * scale + (i % 2 ? height : width) / 2) * ratio));
      return x2 >= 0 && y2 >= 0 && x1 <= canvas.width && y1 <= canvas.height ? [x1, y1, x2 - x1, y2 - y1] : null;
    };
    const [whole, ...tiles] = this.layers;
    const { overview } = this;
    const blurred = overview && scale * ratio * whole.box[2] > 1.3 * overview.width;
    pen.imageSmoothingEnabled = scale < 4; // closer than this, single pixels are the point
    pen.imageSmoothingQuality = "medium";
    for (const layer of blurred ? [whole, ...tiles] : [whole]) {
      const rectangle = place(layer.box);
      const image = rectangle && (layer === whole ? overview : this.image(layer));
      if (image) pen.drawImage(image, ...rectangle);
    }
    if (hatched.length) pen.fillStyle = hatching(pen);
    for (const rectangle of hatched.map(place)) if (rectangle) pen.fillRect(...rectangle);

    const thin = Math.max(1, Math.round(ratio));
    const stroke = ([x, y, w, h], gap, lineWidth, strokeStyle) => {
      const out = gap + lineWidth / 2; // outside the box, so that it hides none of the object
      Object.assign(pen, { lineWidth, strokeStyle }).strokeRect(x - out, y - out, w + 2 * out, h + 2 * out);
    };
    for (const { mark, colour, bold, faint, dashed } of shapes) {
      const rectangle = place(mark.box);
      if (!rectangle) continue;
      pen.setLineDash(dashed ? [3 * thin, 2 * thin] : []);
      pen.globalAlpha = faint ? 0.7 : 1;
      stroke(rectangle, 0, bold ? 2 * thin : thin, colour);
    }
    pen.setLineDash([]);
    pen.globalAlpha = 1;
    const ring = chosen && place(chosen.box);
    if (ring) {
      stroke(ring, 4 * thin, 4 * thin, "#000");
      stroke(ring, 5 * thin, 2 * thin, "#fff");
    }
  }
}

function hatching(pen) {
  const tile = new OffscreenCanvas(8, 8).getContext("2d");
  tile.fillStyle = "#0006";
  tile.fillRect(0, 0, 8, 8);
  tile.fillStyle = "#fffa";
  for (let i = 0; i < 8; i++) tile.fillRect(i, 7 - i, 1, 1);
  return pen.createPattern(tile.canvas, "repeat");
}

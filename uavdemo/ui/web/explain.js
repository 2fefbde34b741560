// Joins camera.js, paint.js, heat.js and reasons.js to the Explain tab.
// Gradio provides `element`, `props`, `watch` and `trigger`.

const find = (selector) => element.querySelector(selector);
const root = find(".explainer");
let shown, painter, frameRequest, clicked, latest = 0, stepped = -1;

const repaint = () => (frameRequest ??= requestAnimationFrame(paintAll));
const heat = new HeatPainter(repaint);
const [whole, object] = ["whole", "object"].map((name) => {
  const sections = [...element.querySelectorAll(`.${name} section`)];
  const canvases = sections.map((section) => section.querySelector("canvas"));
  return { name, block: find(`.${name}`), sections, canvases, camera: new Camera(canvases[0], repaint) };
});
const look = () => ({ colour_map: find(".colours").value, opacity: Number(find(".opacity").value), boxes: find(".boxes").checked });
const viewOf = ({ camera }) => [...camera.toPicture([0, 0]), ...camera.toPicture(camera.screen)];

function paintAll() {
  frameRequest = null;
  if (!shown) return;
  const { colour_map, opacity, boxes } = look();
  const [colours, { point_colour }] = [shown.picture.colour_maps[colour_map], shown.picture];
  const cross = clicked ?? shown.object?.cross;
  for (const { name, canvases, camera } of [whole, object]) {
    if (name === "object" && !shown.object) continue;
    canvases.forEach((canvas, side) => {
      painter.paint(canvas, camera.screen, camera, []);
      const panel = shown[name]?.panels[side];
      heat.paint(canvas, camera, panel?.grids ?? [], colours, opacity);
      // A finger on the object scrolls the page; two fingers zoom.
      canvas.style.touchAction = name === "whole" && camera.zoom > 1 ? "none" : "pan-y";
      if (!boxes) return;
      if (name === "object") {
        paintOutlines(canvas, camera, panel?.outlines ?? [], 1.5);
        paintPoints(canvas, camera, panel?.points ?? [], point_colour);
      } else {
        paintOutlines(canvas, camera, panel?.outlines ?? [], 0.6, 0.45); // faint, or a crowd's boxes hide its heat
        paintOutlines(canvas, camera, shown.object?.outlines ?? [], 2);
      }
      if (cross) paintCross(canvas, camera, cross, point_colour);
    });
  }
  find(".ramp").style.background = `linear-gradient(to right, ${colours.map((rgb) => `rgb(${rgb})`)})`;
  root.dataset.painted = painter.ready && heat.ready && !root.ariaBusy ? shown.picture.name : "";
}

function awaitAnswer() {
  root.ariaBusy = "true";
  root.dataset.painted = "";
}
function ask(choice) {
  clicked = choice?.point; // marked at once, until the answer brings it
  repaint();
  awaitAnswer();
  trigger("select", { point: null, object_id: null, ...choice });
}
function apply(side, index) {
  awaitAnswer();
  trigger("remedy", { side, index });
}
function askAt(point) {
  if (point.every((value, axis) => value >= 0 && value < shown.picture.size[axis])) ask({ point });
}

function press(key, side) {
  if (whole.block.classList.contains("waiting")) return false;
  const [{ camera }, ids] = [whole, shown.whole?.panels[side].objects ?? []];
  const action = {
    ArrowLeft: () => camera.pan([80, 0]), ArrowRight: () => camera.pan([-80, 0]),
    ArrowUp: () => camera.pan([0, 80]), ArrowDown: () => camera.pan([0, -80]),
    "+": () => camera.zoomBy(2), "=": () => camera.zoomBy(2), "-": () => camera.zoomBy(0.5), 0: () => camera.zoomBy(0),
    b: () => ask({ object_id: ids[++stepped % ids.length] ?? null }),
    Enter: () => askAt(camera.centre), Escape: () => ask(),
  }[key.length > 1 ? key : key.toLowerCase()];
  action?.();
  return Boolean(action);
}

function frameObject() {
  const [{ camera }, [left, top, right, bottom]] = [object, shown.object.view];
  camera.set([(left + right) / 2, (top + bottom) / 2], Math.min(...camera.screen) / Math.max(right - left, bottom - top) / camera.fit);
}

function takeFiles(event, { files }) {
  if (!element.offsetParent || !files.length) return;
  event.preventDefault();
  const [input, transfer] = [document.querySelector("#explain-tab input[type=file]"), new DataTransfer()];
  transfer.items.add([...files].find(({ type }) => type.startsWith("image/")) ?? files[0]);
  input.files = transfer.files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
}
window.addEventListener("dragover", (event) => element.offsetParent && event.preventDefault());
window.addEventListener("drop", (event) => takeFiles(event, event.dataTransfer));
window.addEventListener("paste", (event) => takeFiles(event, event.clipboardData));
// The upload button is hidden, and with it Gradio's sign of an upload.
const uploading = (state) => find(".start").toggleAttribute("data-busy", state);
window.addEventListener("change", ({ target }) => {
  if (target.matches("#explain-tab input[type=file]")) uploading(target.files[0]?.size <= (gradio_config.max_file_size ?? Infinity));
}, true);
new PerformanceObserver((list) => list.getEntries().some(({ name }) => /\/upload\b/.test(name)) && uploading(false))
  .observe({ type: "resource" });

whole.canvases.forEach((canvas, side) => {
  whole.camera.follow(canvas, (point, tapped) => tapped && askAt(whole.camera.toPicture(point)));
  canvas.onkeydown = (event) => event.ctrlKey || event.metaKey || event.altKey || !press(event.key, side);
});
for (const canvas of object.canvases) object.camera.follow(canvas, () => {});
for (const opener of element.querySelectorAll(".open")) opener.onclick = () => document.querySelector("#explain-upload").click();
find(".example").onclick = () => trigger("example");
find(".figures").onclick = () => trigger("figures", { ...look(), views: { whole: viewOf(whole), object: viewOf(object) } });
find(".arrays").onclick = () => trigger("arrays");
find(".let-go").onclick = () => ask();
find(".look").oninput = repaint;
new ResizeObserver(() => {
  whole.camera.set(whole.camera.centre, whole.camera.zoom);
  if (shown?.object) frameObject();
}).observe(whole.canvases[0]);

function showWaiting(waiting) {
  root.ariaBusy = waiting.length ? "true" : null;
  root.toggleAttribute("data-busy", waiting.includes("scene"));
  for (const { name, block } of [whole, object]) block.classList.toggle("waiting", waiting.includes(name));
  find(".figures").disabled = find(".arrays").disabled = waiting.length > 0;
}

watch("value", () => {
  const [before, next] = [shown, props.value ? JSON.parse(props.value) : null];
  if (!next || next.request < latest) return; // an earlier request may answer later
  latest = next.request;
  showWaiting(next.waiting);
  if (!next.picture) return;
  shown = next;
  if (!shown.waiting.includes("object")) clicked = null;
  const { picture, waiting } = shown;
  const [samePicture, wasHidden] = [before?.picture.layers[0].url === picture.layers[0].url, object.block.hidden];
  [find(".maps").hidden, find(".start").hidden, object.block.hidden] = [false, true, !shown.object && !waiting.includes("object")];
  if (!samePicture) {
    painter = new Painter(picture.layers, repaint);
    root.style.setProperty("--aspect", clamp(picture.size[0] / picture.size[1], 0.8, 2.4));
    whole.camera.size = object.camera.size = picture.size;
    whole.camera.set([0, 0], 1);
    stepped = -1;
  }
  heat.keep([shown.whole, shown.object].flatMap((part) => part?.panels ?? []).flatMap((panel) => panel.grids));
  write(root, ".file", picture.name);
  write(root, ".facts", picture.facts);
  write(root, ".brightness", picture.brightness);
  write(root, ".warning", shown.whole?.warning);
  for (const { name, block, sections } of [whole, object]) {
    showPanels(shown[name], sections, picture.models);
    write(block, ".method", shown[name]?.method);
  }
  showObject(shown.object, object.block, object.sections, waiting, { apply, choose: (object_id) => ask({ object_id, point: shown.object.cross }) });
  const moved = shown.object && !(samePicture && `${before.object?.view}` === `${shown.object.view}`);
  if (moved) frameObject();
  if (moved || (wasHidden && !object.block.hidden)) object.block.scrollIntoView({ block: "nearest", behavior: "smooth" });
  repaint();
});

// Joins filters.js, legends.js, camera.js and paint.js to the page.
// Gradio provides `element`, `props`, `watch` and `trigger`.

const STRIP_LENGTH = 40;
const CROP_SIDE = 120;
const find = (selector) => element.querySelector(selector);
const [root, tip] = [find(".viewer"), find(".tip")];
const canvases = [...element.querySelectorAll(".panels canvas")];
const captions = [...element.querySelectorAll(".caption")];
// The fields of View on the server, which hears of each change.
const filters = { slider: props.confidence, own_thresholds: null, hidden: new Set() };
let result, objects, painter, seen, shapes, chosen, frameRequest, reportTimer;
let crops = [];

const view = () => find("[name=view]:checked").value;
const thresholds = () => filters.own_thresholds ?? [0, 1].map(() => Math.max(filters.slider, result.lowest));
const asEvent = () => ({ ...filters, hidden: [...filters.hidden], object_id: chosen?.object.id ?? null });
function report(delay = 0) {
  clearTimeout(reportTimer);
  reportTimer = setTimeout(() => trigger("select", asEvent()), delay);
}

function paintPanels() {
  frameRequest = null;
  if (!result) return;
  const hatched = view() === "labels" ? result.labels.ignored : [];
  canvases.forEach((canvas, side) => {
    painter.paint(canvas, camera.screen, { centre: camera.centre, scale: camera.scale }, shapes[side], { hatched, chosen });
    canvas.style.touchAction = camera.zoom > 1 ? "none" : "pan-y";
  });
  Object.assign(root.dataset, { scale: camera.scale, painted: painter.ready ? result.name : "" });
}
const camera = new Camera(canvases[0], () => {
  tip.hidden = true;
  frameRequest ??= requestAnimationFrame(paintPanels);
});

function paintCrops() {
  for (const { canvas, mark, colour } of crops) {
    const [x1, y1, x2, y2] = mark.box;
    const scale = CROP_SIDE / Math.max(1.7 * (x2 - x1), 1.7 * (y2 - y1), 32);
    painter.paint(canvas, [CROP_SIDE, CROP_SIDE], { centre: [(x1 + x2) / 2, (y1 + y2) / 2], scale }, [{ mark, colour }]);
  }
}
function paintAll() {
  paintPanels();
  requestAnimationFrame(() => setTimeout(paintCrops)); // the panels reach the screen first
}

function showStrip() {
  const [styles, total] = [agreementStyles(result), seen.differences.length];
  const order = total > STRIP_LENGTH ? `the ${STRIP_LENGTH} surest of ${total}` : "surest first";
  find(".strip-title").replaceChildren(...(total ? ["Where they disagree ", make("span", "", `${order}; click to zoom`)] : [result.final ? "The models agree" : "No disagreement so far"]));
  crops = seen.differences.slice(0, STRIP_LENGTH).map((object) => ({ mark: object.surest, canvas: make("canvas", ""), ...styles[object.agreement] }));
  find(".strip").replaceChildren(...crops.map(({ mark, canvas, text, colour }) => {
    const { agreement, claims, label } = mark.object;
    const disputed = agreement === "disputed";
    const opinion = disputed ? claims.map((each) => each.kind.name).join(" or ") : `${mark.kind.name} ${scoreText(mark.score, thresholds()[mark.side])}`;
    const button = make("button", "crop", canvas, make("b", "", text), make("span", "", opinion));
    if (mark.match && !disputed) button.append(make("span", "", swatch(result.colours[mark.match]), mark.match));
    if (label && disputed) button.append(make("span", "", `label: ${label.kind.name}`));
    button.style.setProperty("--colour", colour);
    button.onclick = () => goTo(mark);
    return button;
  }));
}

function showClasses() {
  const counts = new Map(result.classes.map((kind) => [kind, [0, 0]]));
  for (const mark of objects.flatMap((object) => object.passing.flat())) counts.get(mark.kind)[mark.side] += 1;
  const labelled = new Set(objects.map((object) => object.label?.kind));
  const listed = result.classes.filter((kind) => counts.get(kind).some(Boolean) || labelled.has(kind) || filters.hidden.has(kind.key));
  find(".classes").replaceChildren(...listed.map((kind) => {
    const box = Object.assign(make("input", ""), { type: "checkbox", checked: !filters.hidden.has(kind.key) });
    box.onchange = () => {
      filters.hidden[box.checked ? "delete" : "add"](kind.key);
      refresh({ classes: false }); // so that the box keeps the focus
      report();
    };
    return make("label", "", box, swatch(kind.colour), `${kind.name} `, make("b", "", counts.get(kind).join(" · ")));
  }));
}

function showAll() {
  filters.hidden.clear();
  refresh();
  report();
}

function refresh({ classes = true } = {}) {
  seen = survey(objects, thresholds(), filters.hidden);
  shapes = [0, 1].map((side) => outlines(result, seen, side, view()));
  const drawn = shapes.flat().map((shape) => shape.mark);
  choose(drawn.includes(chosen) ? chosen : drawn.find((mark) => mark.object === chosen?.object));
  result.models.forEach(({ name }, side) => {
    captions[side].replaceChildren(...caption(result, seen, side, thresholds()[side]));
    canvases[side].ariaLabel = `${name}: ${countText(seen.marks[side])} in ${result.name}`;
  });
  find(".legend").replaceChildren(...legend(result, seen, view()));
  find(".conditions").replaceChildren(...conditions(result, filters, showAll));
  if (classes) showClasses();
  showStrip();
  paintAll();
}

function choose(mark) {
  if (mark?.object !== chosen?.object) report();
  chosen = mark;
  find(".status").textContent = mark ? describe(result, mark.object, thresholds()).join(" · ") : "";
  find(".explain").textContent = mark ? "Explain this object" : "Explain this picture";
  camera.moved();
}
function goTo(mark) {
  if (!mark) return;
  choose(mark);
  camera.frame(mark.box);
  find(".panels").scrollIntoView({ block: "nearest" });
}
function step(marks, by) {
  const at = marks.includes(chosen) ? marks.indexOf(chosen) : marks.findIndex((mark) => mark.object === chosen?.object);
  goTo(marks.at((Math.max(at, by > 0 ? -1 : 0) + by) % marks.length));
}
const stepDifferences = (by) => step(seen.differences.map((object) => object.surest), by);

function markAt(side, point) {
  const [[x, y], reach] = [camera.toPicture(point), 4 / camera.scale];
  const distance = ({ box }) => Math.hypot(x - (box[0] + box[2]) / 2, y - (box[1] + box[3]) / 2);
  return shapes[side].map((shape) => shape.mark)
    .filter(({ box }) => x > box[0] - reach && y > box[1] - reach && x < box[2] + reach && y < box[3] + reach)
    .sort((a, b) => distance(a) - distance(b))[0];
}

function press(key, side = 0) {
  const act = {
    ArrowLeft: () => camera.pan([80, 0]), ArrowRight: () => camera.pan([-80, 0]),
    ArrowUp: () => camera.pan([0, 80]), ArrowDown: () => camera.pan([0, -80]),
    "+": () => camera.zoomBy(2), "=": () => camera.zoomBy(2), "-": () => camera.zoomBy(0.5), 0: () => camera.zoomBy(0),
    n: () => stepDifferences(1), p: () => stepDifferences(-1), b: () => step(seen.marks[side], 1),
    Escape: () => choose(),
  }[key.length > 1 ? key : key.toLowerCase()];
  act?.();
  return Boolean(act);
}

canvases.forEach((canvas, side) => {
  camera.follow(canvas, (point, clicked) => {
    const mark = markAt(side, point);
    if (clicked) choose(mark);
    tip.hidden = !mark;
    canvas.style.cursor = mark ? "pointer" : "";
    if (!mark) return;
    tip.textContent = describe(result, mark.object, thresholds()).join("\n");
    tip.style.left = `${clamp(canvas.offsetLeft + point[0] + 14, 0, canvas.parentNode.clientWidth - tip.offsetWidth)}px`;
    tip.style.top = `${canvas.offsetTop + point[1] + 14}px`;
  });
  canvas.onpointerleave = () => (tip.hidden = true);
  canvas.onkeydown = (event) => !event.ctrlKey && !event.metaKey && !event.altKey && press(event.key, side) ? false : true;
});
for (const button of element.querySelectorAll("[data-key]")) button.onclick = () => press(button.dataset.key);
for (const radio of element.querySelectorAll("[name=view]")) radio.onchange = () => refresh();
for (const radio of element.querySelectorAll("[name=layout]")) radio.onchange = () => (root.dataset.layout = radio.value);
find(".swipe").oninput = (event) => root.style.setProperty("--swipe", `${event.target.value}%`);
find(".explain").onclick = () => trigger("explain", asEvent());
find(".download").onclick = () => trigger("download", asEvent());
find(".add-to-figure").onclick = () => trigger("figure");
find(".protocol").onchange = (event) => trigger("protocol", { protocol: event.target.value });
new ResizeObserver(() => camera.set(camera.centre, camera.zoom)).observe(canvases[0]);

window.addEventListener("uavdemo:confidence", ({ detail }) => {
  // The server sets the slider too, along with a view. A half-typed value is none.
  if (detail === filters.slider || !Number.isFinite(detail)) return;
  Object.assign(filters, { slider: clamp(detail, 0, 1), own_thresholds: null });
  if (result) refresh();
  report(200);
});

function takeView({ slider, own_thresholds, hidden, only_class, object_id }) {
  if (only_class) hidden = result.classes.map((kind) => kind.key).filter((key) => key !== only_class);
  Object.assign(filters, { slider, own_thresholds, hidden: new Set(hidden) });
  chosen = objects[object_id] && { object: objects[object_id] };
  report();
}

// While a large picture's tiles are to come. `progress` and `error` are the server's news of them.
function showUnfinished({ progress, error } = {}) {
  const unfinished = find(".unfinished");
  for (const button of [find(".explain"), find(".download")]) button.disabled = !result.final;
  root.dataset.final = unfinished.hidden = result.final;
  if (result.final) return;
  find(".unfinished-why").textContent = error ? `The tiles stopped: ${error}` : `These are the whole picture's boxes; tiles are adding the small objects. ${progress?.title ?? ""}`;
  [find(".unfinished progress").hidden, find(".retry").hidden] = [Boolean(error), !error];
  if (progress?.total) find(".unfinished progress").value = progress.done / progress.total;
}
function askForTiles() {
  find(".unfinished progress").value = 0;
  showUnfinished();
  trigger("tiles");
}
find(".retry").onclick = askForTiles;

window.addEventListener("uavdemo:tiles", ({ detail: news }) => {
  if (news.request !== result?.request || result.final) return;
  if (!news.objects) return showUnfinished(news);
  const [before, box] = [result, chosen?.box];
  [result, objects] = [news, unpack(news)];
  // Objects are numbered anew, so the chosen one is known by its place.
  const isNear = (mark) => mark.box.every((edge, i) => Math.abs(edge - box[i]) < (box[2 + (i % 2)] - box[i % 2]) / 4);
  chosen = box && objects.flatMap((object) => object.opinions[chosen.side] ?? object.label ?? []).find(isNear);
  if (before.layers[0].url !== result.layers[0].url) painter = new Painter(result.layers, paintAll, painter);
  find(".notes").textContent = result.notes.join(" ");
  if (result.final) showUnfinished();
  refresh();
  report();
});

watch("value", () => {
  const [before, value] = [result, props.value ? JSON.parse(props.value) : null];
  find(".starting").hidden = !value?.starting;
  if (value && "starting" in value) return;
  result = value;
  [find(".result").hidden, find(".welcome").hidden] = [!result, Boolean(result)];
  if (!result) return;
  [objects, chosen] = [unpack(result), undefined];
  if (result.view) takeView(result.view);
  if (!result.listed) filters.own_thresholds = null;
  const labelsView = find("[value=labels]");
  labelsView.parentNode.hidden = find(".labels").hidden = !result.labels;
  if (result.labels?.show && (!before?.labels || before.name !== result.name)) labelsView.checked = true;
  if (!result.labels && labelsView.checked) find("[value=differences]").checked = true;
  find(".picture").textContent = `${result.name} · ${result.size.join("×")} px`;
  find(".labels-name").textContent = result.labels?.name ?? "";
  find(".protocol").value = result.labels?.protocol;
  find(".notes").textContent = result.notes.join(" ");
  if (before?.layers[0].url !== result.layers[0].url) {
    painter = new Painter(result.layers, paintAll);
    root.style.setProperty("--aspect", clamp(result.size[0] / result.size[1], 0.8, 2.4));
    camera.size = result.size;
    camera.set([0, 0], 1);
    if (root.getBoundingClientRect().top > innerHeight * 0.6) root.scrollIntoView({ behavior: "smooth" });
  }
  if (result.final) showUnfinished();
  else askForTiles();
  refresh();
});

// What to show of the server's objects under the thresholds and hidden classes. Pure functions.

// The payload's rows as marks. A mark is a model's box, or a label, and knows its object.
function unpack({ objects, classes }) {
  return objects.map(({ label, opinions }, id) => {
    const object = { id };
    object.label = label && { object, box: label[0], kind: classes[label[1]] };
    object.opinions = opinions.map((rows, side) => rows.map(([box, index, score, match]) => ({ object, side, box, kind: classes[index], score, match })));
    return object;
  });
}

// As Object.agreement and Comparison.shown do in Python.
function survey(objects, thresholds, hidden) {
  const visible = (mark) => !hidden.has(mark.kind.key);
  for (const object of objects) {
    object.passing = object.opinions.map((marks, side) => marks.filter((mark) => mark.score >= thresholds[side]));
    const [left, right] = (object.claims = object.passing.map((marks) => marks[0]));
    object.agreement = left && right ? (left.kind === right.kind ? "both" : "disputed") : left ? "left" : right ? "right" : null;
    object.surest = (left?.score ?? 0) >= (right?.score ?? 0) ? left : right;
  }
  const shown = objects.filter((object) => object.passing.flat().some(visible));
  const isMissed = (object, side) => object.label && visible(object.label) && !object.passing[side].some((mark) => mark.match === "hit");
  return {
    shown,
    marks: [0, 1].map((side) => shown.flatMap((object) => object.passing[side].filter(visible))),
    missed: [0, 1].map((side) => objects.filter((object) => isMissed(object, side)).map((object) => object.label)),
    differences: shown.filter((object) => object.agreement !== "both").sort((a, b) => b.surest.score - a.surest.score),
  };
}

function agreementStyles({ models: [left, right], colours }) {
  return {
    both: { text: "found by both", colour: colours.all },
    left: { text: `only ${left.name}`, colour: left.colour },
    right: { text: `only ${right.name}`, colour: right.colour },
    disputed: { text: "class disputed", colour: colours.disputed },
  };
}

// The outlines of one panel in one view. A dashed one is an object that this panel has no box on.
function outlines(result, { shown, marks, missed }, side, view) {
  if (view === "classes") return marks[side].map((mark) => ({ mark, colour: mark.kind.colour }));
  if (view === "labels") {
    return [
      ...marks[side].map((mark) => ({ mark, colour: result.colours[mark.match], bold: mark.match === "false alarm" })),
      ...missed[side].map((mark) => ({ mark, colour: result.colours.miss, dashed: true })),
    ];
  }
  const [styles, boxed] = [agreementStyles(result), new Set(marks[side].map((mark) => mark.object))];
  const lacking = shown.filter((object) => !boxed.has(object) && object.agreement !== "both").map((object) => object.claims[side] ?? object.surest);
  return [...lacking, ...marks[side]].map((mark) => {
    const [{ agreement }, dashed] = [mark.object, !mark.object.claims[side]];
    return { mark, dashed, colour: styles[agreement].colour, faint: agreement === "both", bold: !dashed && agreement !== "both" };
  });
}

// Two decimals, unless that would put a score on the wrong side of its threshold.
function scoreText(score, threshold) {
  const digits = [2, 3, 4].find((count) => score >= threshold === score.toFixed(count) >= threshold);
  return score.toFixed(digits ?? 7);
}

function describe({ models, labels, lowest }, object, thresholds) {
  const lines = object.opinions.map((marks, side) => {
    const [passing, best] = [object.passing[side], marks[0]];
    const claim = (mark) => `${mark.kind.name} ${scoreText(mark.score, thresholds[side])}`;
    const judged = (mark) => claim(mark) + (mark.match ? ` (${mark.match})` : "");
    const others = passing.slice(1).map((mark) => `, second ${mark.kind === best.kind ? "box" : "guess"} ${judged(mark)}`);
    const silent = best ? `${claim(best)}, under the threshold` : `nothing above ${lowest}`;
    return `${models[side].name}: ${passing.length ? judged(best) + others.join("") : silent}`;
  });
  const { box } = object.label ?? object.surest ?? object.opinions.flat()[0];
  if (labels) lines.push(object.label ? `label: ${object.label.kind.name}` : "no label");
  return [...lines, `${Math.round(box[2] - box[0])}×${Math.round(box[3] - box[1])} px`];
}

function accuracy(marks, missed) {
  const [hits, alarms] = ["hit", "false alarm"].map((match) => marks.filter((mark) => mark.match === match).length);
  const share = (total) => (total ? `${Math.round((100 * hits) / total)}%` : "–");
  return `precision ${share(hits + alarms)} · recall ${share(hits + missed.length)} (hits ${hits}, false alarms ${alarms}, misses ${missed.length})`;
}

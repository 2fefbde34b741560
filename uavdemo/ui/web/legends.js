// The viewer's words: captions, legends, and what the result depends on.
// Users' text only ever becomes text nodes.

function make(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}
function swatch(colour, dashed) {
  const node = make("i", dashed ? "swatch dashed" : "swatch");
  node.style.setProperty("--colour", colour);
  return node;
}
const action = (text, onclick) => Object.assign(make("button", "action", text), { onclick });
const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;

function countText(marks) {
  const objects = new Set(marks.map((mark) => mark.object)).size;
  return (objects < marks.length ? `${marks.length} boxes on ` : "") + counted(objects, "object", "objects");
}

function caption(result, seen, side, threshold) {
  const { name, colour, size, speed, about } = result.models[side];
  const parts = [make("b", "", swatch(colour), name), make("span", "count", countText(seen.marks[side]) + (result.final ? "" : " so far"))];
  const [line, href, source] = about ?? [];
  const link = href ? [Object.assign(make("a", "", source), { href, target: "_blank" }), " · "] : [];
  parts.push(make("span", "setting", `${size} · confidence ${Number(threshold.toFixed(4))}`));
  parts.push(make("span", "about", line ? `${line} ` : "", ...link, make("span", "speed", speed)));
  if (result.labels) parts.push(make("span", "accuracy", accuracy(seen.marks[side], seen.missed[side])));
  return parts;
}

function legend(result, seen, view) {
  if (view === "classes") return [];
  if (view === "labels") return ["hit", "false alarm", "miss", "ignored"].map((text) => make("span", "", swatch(result.colours[text], text === "miss"), text));
  const count = (key) => seen.shown.filter((object) => object.agreement === key).length;
  const entries = Object.entries(agreementStyles(result)).map(([key, { text, colour }]) => make("span", key, swatch(colour), `${text} `, make("b", "", count(key))));
  return [...entries, make("span", "", swatch("#ddd", true), "missing here")];
}

// What the counts depend on besides the controls, and the questions that the server has.
function conditions(result, { own_thresholds, hidden }, showAll) {
  const line = (className, ...children) => make("p", className, ...children);
  const [lines, names] = [[], [...hidden].map((key) => result.classes.find((kind) => kind.key === key)?.name).filter(Boolean)];
  if (result.doubtedLabels) {
    const question = `${result.doubtedLabels} is not named after ${result.name}, so it may be another picture's labels. They are not used. `;
    lines.push(line("question", question, action("Use them all the same", () => trigger("trust"))));
  }
  if (result.offeredRules.length) {
    lines.push(line("question", `Some classes differ in name alone. Count them as one? ${result.offeredRules.join("; ")} `, action("Use these rules", () => trigger("accept"))));
  }
  if (result.listed && own_thresholds) {
    lines.push(line("listed", `As in the Benchmark list: ${result.labels?.protocol} protocol, and each model at its own threshold, ${own_thresholds.map((each) => Number(each.toFixed(4))).join(" and ")}. The slider sets one for both.`));
  }
  if (result.rules.length) lines.push(line("rules", `Class rules: ${result.rules.join("; ")}`));
  if (names.length) lines.push(line("hidden-classes", `Hidden classes: ${names.join(", ")} `, action("Show all", showAll)));
  return lines;
}

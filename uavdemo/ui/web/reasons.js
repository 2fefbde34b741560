// The words of the Explain tab. Users' text only ever becomes text nodes.

const write = (within, selector, text) => (within.querySelector(selector).textContent = text ?? "");
const button = (textContent, onclick) => Object.assign(document.createElement("button"), { className: "action", textContent, onclick });

function showPanels(part, sections, models) {
  sections.forEach((section, side) => {
    const [panel, { name, colour }] = [part?.panels[side], models[side]];
    write(section, ".model", name);
    write(section, ".statement", panel?.statement);
    write(section, ".setting", panel?.setting);
    section.style.setProperty("--colour", colour);
    section.querySelector("canvas").ariaLabel = `${name}: ${panel?.statement ?? ""}`;
  });
}

// `choose(id)` asks about another object at the same point; `apply(side, index)` takes a remedy.
function showObject(part, block, sections, waiting, { choose, apply }) {
  write(block, ".title", part?.title);
  write(block, ".key", part?.key);
  const others = part?.others.map(({ id, title }) => button(title, () => choose(id))) ?? [];
  block.querySelector(".others").replaceChildren(others.length ? "Also here:" : "", ...others);
  sections.forEach((section, side) => {
    const panel = part?.panels[side];
    write(section, ".outcome", panel?.outcome);
    section.dataset.correct = panel?.correct ?? "";
    const trying = panel?.wants_advice && !panel.advice && waiting.includes("advice");
    write(section, ".advice", trying ? "Trying other thresholds and sizes…" : panel?.advice);
    const remedies = panel?.remedies.map((words, index) => button(`Show it ${words}`, () => apply(side, index))) ?? [];
    section.querySelector(".remedies").replaceChildren(...remedies);
    const chart = section.querySelector(".curves");
    panel?.curves ? (chart.src = panel.curves) : chart.removeAttribute("src");
    section.querySelector(".testing").hidden = !(panel?.grids.length && !panel.curves && waiting.includes("evidence"));
  });
}

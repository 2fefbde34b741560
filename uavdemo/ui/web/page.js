// What holds in every tab: busy results take no input, and the page says when its server is gone.

const BUSY = ".results:has(.pending, [data-busy])";
const CHECK_SECONDS = 3;

// The style sheet keeps the pointer away; this keeps the keyboard away.
window.addEventListener("keydown", (event) => {
  if (event.key === "Tab" || event.ctrlKey || event.metaKey || !event.target.closest?.(BUSY)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

const tell = (state) => element.querySelectorAll("p").forEach((line) => (line.hidden = line.dataset.server !== state));
let checked = Date.now();
async function checkServer() {
  if (Date.now() - checked < 1000 * CHECK_SECONDS) return;
  checked = Date.now();
  try {
    const { app_id } = await (await fetch("gradio_api/app_id")).json();
    tell(app_id === gradio_config.app_id ? "" : "restarted");
  } catch {
    tell("silent");
    setTimeout(checkServer, 1000 * CHECK_SECONDS);
  }
}
// Only when the visitor acts: a page that is left open must not keep a hosted server awake.
for (const type of ["pointerdown", "keydown", "drop", "change", "focus"]) window.addEventListener(type, checkServer, true);

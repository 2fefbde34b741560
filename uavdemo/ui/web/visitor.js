() => {
  // Tells the server who this is. The name is stored only between two loads of the page, so that
  // a duplicated browser tab is a visitor of its own.
  const random = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  const openTab = () => document.querySelector("[role=tab][aria-selected=true]")?.textContent.trim();
  let before;
  try {
    before = JSON.parse(sessionStorage.getItem("uavdemo"));
    sessionStorage.removeItem("uavdemo");
  } catch {} // a frame that may not store anything
  const [visitor, server] = [before?.visitor ?? random(), gradio_config.app_id];
  addEventListener("pagehide", () => sessionStorage.setItem("uavdemo", JSON.stringify({ visitor, server, tab: openTab() })));
  return [visitor, before?.tab ?? "", Boolean(before) && before.server !== server];
}

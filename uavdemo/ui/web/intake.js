// Files dropped or pasted anywhere on the Compare tab go to its upload button, which shows no
// progress of its own.

const inputs = () => document.querySelectorAll("#intake input[type=file]"); // for files, for a folder

function setFiles(input, files) {
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  input.files = transfer.files;
}

async function give(at, files) {
  while (!inputs()[at]) await new Promise(requestAnimationFrame); // Gradio may still be drawing the buttons
  const input = inputs()[at];
  setFiles(input, files);
  input.dispatchEvent(new Event("change", { bubbles: true }));
}

// Gradio forgets each file's subfolder, so a list of them goes along as the last file.
function addPlaces(input) {
  const paths = [...input.files].map((file) => (file.place ?? (file.webkitRelativePath || file.name)).split("/"));
  const oneFolder = paths.every((parts) => parts.length > 1 && parts[0] === paths[0][0]);
  const places = paths.map((parts) => parts.slice(oneFolder ? 1 : 0).join("/"));
  setFiles(input, [...input.files, new File([JSON.stringify(places)], "uavdemo-places.json")]);
}

async function* filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return yield Object.assign(file, { place: entry.fullPath.slice(1) });
  }
  const reader = entry.createReader();
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const child of batch) yield* filesUnder(child);
  }
}

async function take(event, { files, items }) {
  if (!element.offsetParent || !files.length) return;
  event.preventDefault();
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return give(0, [...files]);
  give(1, (await Promise.all(entries.map((entry) => Array.fromAsync(filesUnder(entry))))).flat());
}

window.addEventListener("click", (event) => event.target.closest?.(".opens-files") && inputs()[0].click());
window.addEventListener("dragover", (event) => element.offsetParent && event.preventDefault());
window.addEventListener("drop", (event) => take(event, event.dataTransfer));
window.addEventListener("paste", (event) => take(event, event.clipboardData));

function uploading(state) {
  element.closest("#intake").classList.toggle("uploading", state);
  document.querySelector("#viewer .viewer").toggleAttribute("data-busy", state);
}
window.addEventListener("change", ({ target }) => {
  if (!target.matches("#intake input") || !target.files.length) return;
  if (target === inputs()[1]) addPlaces(target);
  uploading(![...target.files].some((file) => file.size > (gradio_config.max_file_size ?? Infinity)));
}, true);
new PerformanceObserver((list) => list.getEntries().some(({ name }) => /\/upload\b/.test(name)) && uploading(false))
  .observe({ type: "resource" });

// Keeps the page up to date, and sends its forms. The server draws everything.
const main = document.querySelector("main");
const notice = document.getElementById("notice");
const OFFLINE = "The dashboard does not answer, so this page is out of date. Run boss ui, and open the address that it prints.";
const RESTARTED = "The dashboard was restarted, so this page is out of date. Open the new address that boss ui printed.";
let version = "";

// Changes only what differs, so that clicks, selections, focus and scrolling outlive an update.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType === Node.TEXT_NODE) {
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || name === "aria-busy") continue; // the reader's doing, not the server's
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  // Children are paired by id, and those without one by their order among their kind.
  const key = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const unpaired = new Map();
  for (const child of [...old.childNodes].reverse()) {
    if (!unpaired.has(key(child))) unpaired.set(key(child), []);
    unpaired.get(key(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [unpaired.get(key(child))?.pop(), child]);
  for (const gone of [...unpaired.values()].flat()) gone.remove();
  let next = old.firstChild;
  for (const [kept, child] of pairs) {
    // Moving an element would cost it its focus, so it is the text between elements that moves.
    while (kept?.nodeType === Node.ELEMENT_NODE && next.nodeType === Node.TEXT_NODE) next = next.nextSibling;
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? child, next);
    if (kept) update(kept, child);
  }
}

// What was typed and not yet sent is still there after a look at another page.
const draftKey = (field) => `${location.pathname} ${field.id}`;
function restoreDrafts() {
  for (const field of main.querySelectorAll("textarea, input")) {
    if (!field.value) field.value = sessionStorage.getItem(draftKey(field)) ?? "";
  }
}

async function refresh() {
  try {
    const response = await fetch(location.href, { headers: { "If-None-Match": version } });
    if (response.ok) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      version = response.headers.get("ETag");
      document.title = page.title;
      update(main, page.querySelector("main"));
      restoreDrafts();
    }
    if (response.status >= 400) warn(response.status === 403 ? RESTARTED : await response.text());
    else warn("");
  } catch {
    warn(OFFLINE);
  }
}

let warning = "";
function warn(text) {
  if (text ? notice.textContent !== text : notice.textContent === warning) notice.textContent = text;
  warning = text;
}

async function keepUp() {
  const started = performance.now();
  if (!document.hidden) await refresh();
  // A large run is redrawn less often, so that watching it takes little from the run itself.
  setTimeout(keepUp, Math.max(1000, 5 * (performance.now() - started)));
}

async function send(form, button) {
  const body = JSON.stringify(Object.fromEntries(new FormData(form, button)));
  form.ariaBusy = "true";
  const response = await fetch(form.dataset.post, { method: "POST", body }).catch(() => null);
  const said = response ? await response.text() : OFFLINE;
  if (response?.ok) {
    for (const field of form.querySelectorAll("textarea, input")) sessionStorage.removeItem(draftKey(field));
    form.reset();
  }
  notice.textContent = said;
  setTimeout(() => notice.textContent === said && (notice.textContent = ""), 8000);
  await refresh();
  form.ariaBusy = null;
}

main.addEventListener("input", ({ target }) => sessionStorage.setItem(draftKey(target), target.value));
// Enter after one answer must not approve the plan with the rest unanswered.
main.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
});
main.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!event.target.ariaBusy) send(event.target, event.submitter);
});
restoreDrafts();
setTimeout(keepUp, 1000);

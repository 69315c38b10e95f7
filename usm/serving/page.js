"use strict";

const element = (id) => document.getElementById(id);
const form = document.querySelector("form");
const main = document.querySelector("main");
const box = element("text");
// A proxy may serve the page at /maths as well as at /maths/.
const base = location.origin + location.pathname.replace(/\/?$/, "/");
const sheets = new Map(); // the server's reply for each section, the oldest first

function tell(message, hasFailed = false) {
  element("status").textContent = message;
  element("status").classList.toggle("failed", hasFailed);
}

// The refusal may be usm's, or a proxy's in JSON of any shape or in HTML.
function refusal(reply, body) {
  if (reply.status === 413) return "That is too long for the server. Send it in parts.";
  if (reply.ok) return "Something other than usm replied. Reload the page, and sign in if asked.";
  if (reply.status === 422 && typeof body?.detail === "string") return body.detail;
  const said = [body?.detail, body?.message, body?.error?.message, body?.error];
  const cause = said.find((text) => typeof text === "string") ?? reply.statusText;
  const opening = reply.status < 500 ? "The request was refused" : "The server is not available";
  return `${opening} (status ${reply.status})${cause ? `: ${cause.slice(0, 300)}` : "."}`;
}

async function ask(content, name) {
  const query = new URLSearchParams(name ? { name } : {});
  if (element("comma").checked) query.set("decimal_mark", "comma");
  const waiting = new AbortController();
  const timer = setTimeout(() => waiting.abort(), 1000 * form.dataset.seconds);
  try {
    const options = { method: "POST", body: content, signal: waiting.signal };
    const reply = await fetch(`${base}worksheet?${query}`, options);
    const body = await reply.json().catch(() => null);
    return reply.ok && body?.html ? body : { failure: refusal(reply, body) };
  } catch {
    const wait = waiting.signal.aborted ? ` within ${form.dataset.seconds} seconds` : "";
    return { failure: `The server did not reply${wait}. Try again.` };
  } finally {
    clearTimeout(timer);
  }
}

function show(sheet) {
  main.insertAdjacentHTML("afterbegin", sheet.html); // the server has escaped every text in it
  sheets.set(main.firstElementChild, sheet);
}

// The storage may be full or forbidden. The answers then last until the page is reloaded.
function withStorage(action) {
  try {
    action(sessionStorage);
  } catch {}
}

const remember = () => withStorage((storage) => storage.setItem(base, JSON.stringify([...sheets.values()])));

async function solve(content, name) {
  if (element("solve").disabled) return;
  element("solve").disabled = element("upload").disabled = true;
  tell("Solving…");
  const sheet = await ask(content, name);
  element("solve").disabled = element("upload").disabled = false;
  tell(sheet.failure ?? "", Boolean(sheet.failure));
  if (sheet.failure) return element("status").scrollIntoView({ block: "nearest" });
  show(sheet);
  remember();
  box.scrollTop = 0;
  main.firstElementChild.scrollIntoView({ block: "nearest" });
}

const actions = {
  // `navigator.clipboard` exists only under HTTPS, which a school's own server may lack.
  copy(section, button) {
    document.oncopy = (event) => {
      event.clipboardData.setData("text/plain", sheets.get(section).text);
      event.preventDefault();
    };
    getSelection().selectAllChildren(section); // Safari copies nothing without a selection
    button.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
    getSelection().removeAllRanges();
    document.oncopy = null;
    setTimeout(() => (button.textContent = "Copy"), 2000);
  },
  download(section) {
    const href = URL.createObjectURL(new Blob([sheets.get(section).csv], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: "answers.csv" }).click();
  },
  print(section) {
    for (const other of sheets.keys()) other.classList.toggle("printing", other === section);
    print();
  },
  remove(section) {
    sheets.delete(section);
    section.remove();
    remember();
  },
};

main.addEventListener("click", ({ target }) => {
  actions[target.dataset.do]?.(target.closest(".sheet"), target);
});
main.addEventListener("change", ({ target }) => {
  const list = target.closest(".sheet").querySelector(".items");
  const order = target.checked ? "place" : "rank";
  list.append(...[...list.children].sort((first, second) => first.dataset[order] - second.dataset[order]));
});
addEventListener("afterprint", () => main.querySelector(".printing")?.classList.remove("printing"));

form.addEventListener("submit", (event) => {
  event.preventDefault();
  solve(box.value);
});
element("upload").addEventListener("click", () => element("file").click());
element("file").addEventListener("change", async ({ target }) => {
  if (target.files.length) await solve(target.files[0], target.files[0].name);
  target.value = ""; // so that the same file can be opened again, once it is corrected
});
box.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element("solve").click();
});
// The box grows with its text, so that the start of a problem stays in sight.
box.addEventListener("input", () => {
  if (box.scrollHeight > box.clientHeight) box.style.height = `${box.scrollHeight + 2}px`;
  if (!box.value) box.style.height = "";
});

element("openapi").href = `${base}openapi.json`;
withStorage((storage) => JSON.parse(storage.getItem(base) ?? "[]").forEach(show));

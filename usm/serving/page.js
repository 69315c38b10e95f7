"use strict";

const element = (id) => document.getElementById(id);
const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const form = document.querySelector("form");
let asking = new AbortController();

async function ask(signal) {
  const seconds = form.dataset.seconds;
  try {
    const reply = await fetch("page", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({
        texts: [element("text").value],
        decimal_mark: element("comma").checked ? "comma" : null,
      }),
      signal: AbortSignal.any([signal, AbortSignal.timeout(1000 * seconds)]),
    });
    if (reply.status === 413) return { reason: "the text is too long" };
    const body = await reply.json();
    return reply.ok ? body[0] : { reason: body.detail };
  } catch (error) {
    const wait = error.name === "TimeoutError" ? ` within ${seconds} seconds` : "";
    return { reason: `the server did not reply${wait}; try again` };
  }
}

function marked([text, value]) {
  if (value === null) return text;
  const mark = make("mark", text);
  if (value !== text) mark.dataset.value = value;
  return mark;
}

function doubtAt(chance) {
  if (chance < 0.5) return "This is a guess. It is more likely wrong than right.";
  return chance < 0.8 ? "The model is not sure of this. Check it." : "";
}

function show({ status, reason, answer, confidence, chance, option, steps = [], read = [] }) {
  const texts = { status, answer, confidence, option };
  texts.reason = reason && `No answer: ${reason}.`.replace(/\.\.$/, ".");
  texts.doubt = answer && doubtAt(chance);
  for (const [id, text] of Object.entries(texts)) element(id).textContent = text ?? "";
  element("result").classList.toggle("doubtful", chance < 0.5);
  element("steps").replaceChildren(...steps.map((step) => make("li", step)));
  element("sureness").hidden = !confidence;
  element("meter").value = chance ?? 0;
  element("reading").hidden = !read.length;
  element("read").replaceChildren(...read.map(marked));
}

// When the problem changes, clear the old answer and drop any that is still on its way.
function withdraw(status) {
  asking.abort();
  asking = new AbortController();
  show({ status });
  return asking.signal;
}

form.addEventListener("input", () => withdraw(""));
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const signal = withdraw("Solving…");
  const reply = await ask(signal);
  if (signal.aborted) return;
  show(reply);
  element("outcome").scrollIntoView({ block: "nearest" });
});

element("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

"use strict";

const element = (id) => document.getElementById(id);
const form = document.querySelector("form");
const button = form.querySelector("button");

// JavaScript would round a long answer, so its digits are taken as they were sent.
const keepDigits = (key, value, context) =>
  key === "answer" && value !== null ? (context?.source ?? value) : value;

async function ask(text) {
  const reply = await fetch("solve", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ texts: [text] }),
  });
  if (reply.status === 413) return { reason: "the text is too long" };
  const body = JSON.parse(await reply.text(), keepDigits);
  return reply.ok ? body.solutions[0] : { reason: body.detail };
}

function show(text, { equation, answer, steps = [], confidence = null, reason, option }) {
  element("asked").textContent = text.slice(0, 5000);
  element("answer").textContent = equation ? `${equation} = ${answer}` : "";
  element("steps").replaceChildren(
    ...steps.map((step) => Object.assign(document.createElement("li"), { textContent: step })),
  );
  const matched = option ? `That is option ${option}.` : "That is none of the options.";
  element("option").textContent = equation && option !== undefined ? matched : "";
  element("reason").textContent = reason ? `No answer: ${reason}` : "";
  element("sureness").hidden = confidence === null;
  element("confidence").textContent = `Confidence ${Math.floor(100 * confidence)}%`;
  element("meter").value = confidence ?? 0;
  element("result").hidden = false;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = element("text").value;
  button.disabled = true;
  show(text, await ask(text).catch(() => ({ reason: "the server did not reply" })));
  button.disabled = false;
});

element("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) button.click();
});

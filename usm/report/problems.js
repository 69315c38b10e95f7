"use strict";

const PAGE = 500; // rows of a list that are shown at a time
const collator = new Intl.Collator(undefined, { numeric: true });

function compare(first, second) {
  const difference = first && second ? Number(first) - Number(second) : NaN;
  return Number.isNaN(difference) ? collator.compare(first, second) : difference;
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    return cell.dataset.key ?? cell.textContent;
  };
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].sort((first, second) => sign * compare(key(first), key(second)));
  body.replaceChildren();
  for (const row of rows) body.append(row);
}

const plain = (text) => text.toLowerCase().replace(/\s+/g, " ").replaceAll("’", "'");
const withCommas = (count) => count.toLocaleString("en");
const texts = new Map();

function textOf(row) {
  if (!texts.has(row)) texts.set(row, plain([...row.cells].map((it) => it.textContent).join(" ")));
  return texts.get(row);
}

// The search is one phrase. Quotation marks part it into several, which must all be there.
function matcher() {
  const phrases = plain(document.getElementById("search").value).split(/["“”]/);
  const choices = [...document.querySelectorAll("#filters select")];
  const isChosen = (row, choice, place) =>
    !choice.selectedIndex || choice.value === row.querySelectorAll(".value")[place].textContent;
  return (row) =>
    phrases.every((phrase) => !phrase.trim() || textOf(row).includes(phrase.trim())) &&
    choices.every((choice, place) => isChosen(row, choice, place));
}

function filterList(section, matches) {
  const most = Number(section.dataset.most ?? PAGE);
  let count = 0;
  for (const row of [...section.querySelector("tbody").rows]) {
    row.hidden = !matches(row) || ++count > most;
  }
  section.hidden = count === 0;
  section.querySelector(".count").textContent = withCommas(count);
  const more = section.querySelector(".more");
  more.hidden = count <= most;
  more.textContent = `Show more (${withCommas(count - most)} left)`;
  return count;
}

function filter() {
  if (!document.getElementById("filters")) return;
  const matches = matcher();
  const sections = [...document.querySelectorAll(".listing")];
  const counts = new Map(sections.map((each) => [each.id, filterList(each, matches)]));
  const found = [...counts.values()].reduce((sum, count) => sum + count, 0);
  for (const row of document.querySelectorAll("[data-listing]")) {
    const count = counts.get(row.dataset.listing);
    row.cells[1].textContent = withCommas(count);
    row.cells[2].textContent = found ? ((100 * count) / found).toFixed(1) : "-";
  }
  const all = document.querySelectorAll(".listing tbody tr").length;
  document.getElementById("shown").textContent = `${withCommas(found)} of ${withCommas(all)} found`;
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("th button")) {
    sortBy(target.parentElement);
  } else if (target.matches(".more")) {
    const { dataset } = target.closest(".listing");
    dataset.most = Number(dataset.most ?? PAGE) + PAGE;
  } else return;
  filter();
});
document.addEventListener("input", filter);
document.addEventListener("change", filter);
// After Back, a browser fills the boxes in again once the page has been shown, and sends no event.
addEventListener("pageshow", () => setTimeout(filter));
filter();

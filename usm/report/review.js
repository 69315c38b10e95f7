"use strict";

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
  body.append(...[...body.rows].sort((first, second) => sign * compare(key(first), key(second))));
}

function filter() {
  const words = document.getElementById("search").value.toLowerCase().split(/\s+/);
  const choices = [...document.querySelectorAll("#filters select")];
  const matches = (row) => {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    const values = row.querySelectorAll(".value");
    return (
      words.every((word) => text.includes(word)) &&
      choices.every((each, place) => !each.selectedIndex || each.value === values[place].textContent)
    );
  };
  let shown = 0;
  let listed = 0;
  for (const section of document.querySelectorAll(".mistakes")) {
    const rows = [...section.querySelector("tbody").rows];
    for (const row of rows) row.hidden = !matches(row);
    const count = rows.filter((row) => !row.hidden).length;
    section.hidden = count === 0;
    shown += count;
    listed += rows.length;
  }
  document.getElementById("shown").textContent = `${shown} of ${listed} shown`;
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
const filters = document.getElementById("filters");
if (filters) {
  filters.addEventListener("input", filter);
  filters.addEventListener("change", filter);
  filter();
}

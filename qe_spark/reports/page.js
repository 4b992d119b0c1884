"use strict";
// Users' text only ever reaches the page as text nodes.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const fold = (text) => text.normalize("NFC").toUpperCase().toLowerCase().replaceAll("’", "'");

const phrases = JSON.parse(document.getElementById("phrases").textContent);
const search = document.querySelector("#filters input");
const choices = all("#filters select");
const segments = all("#segments tbody tr").map((row) => ({
  row,
  text: fold(all(".labels bdi:first-child, .source, .mt", row).map((part) => part.textContent).join("\n")),
  labels: all(".labels bdi + bdi", row).map((label) => label.textContent),
  flagged: all(".mt .bad", row).map((word) => fold(word.textContent)),
}));

function filter(matches) {
  for (const segment of segments) {
    const isChosen = choices.every(({ value }, index) => ["all", `=${segment.labels[index]}`].includes(value));
    segment.row.hidden = !(isChosen && matches(segment));
  }
  const shown = segments.filter(({ row }) => !row.hidden).length;
  document.querySelector("#filters output").textContent = shown.toLocaleString("en");
}

function sortBy(heading) {
  const table = heading.closest("table");
  const order = heading.getAttribute("aria-sort");
  const ascending = order ? order === "descending" : heading.classList.contains("text");
  const compare = ({ cells: one }, { cells: other }) => {
    const [a, b] = [one[heading.cellIndex], other[heading.cellIndex]];
    return a.dataset.key ? a.dataset.key - b.dataset.key : a.textContent.localeCompare(b.textContent);
  };
  all("th", table).forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  table.tBodies[0].append(...all("tbody tr", table).sort((a, b) => (ascending ? compare(a, b) : compare(b, a))));
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function describePhrase([phrase, tables]) {
  if (!tables.length) return [element("p", element("bdi", phrase), " is in none of the tables.")];
  return tables.map(([name, translations]) => {
    const listed = translations.flatMap(([target, share, count], index) => [
      index ? " · " : " → ",
      element("bdi", target),
      ` ${share < 0.005 ? "<1" : Math.round(100 * share)}%${count === null ? "" : ` (${count}×)`}`,
    ]);
    return element("p", element("bdi", phrase), ` in ${name}`, ...listed);
  });
}

function toggleEvidence(word) {
  const wasOpen = word.classList.contains("chosen");
  all(".chosen").forEach((other) => other.classList.remove("chosen"));
  document.getElementById("evidence")?.remove();
  if (wasOpen) return;
  const [place, ...numbers] = word.dataset.evidence.split(" ").filter(Boolean).map(Number);
  const lines = numbers.flatMap((number) => describePhrase(phrases[number]));
  const verdict = element("p", element("bdi", word.textContent), ` is ${word.title} likely to need editing.`);
  const box = element("div", verdict, ...(lines.length ? lines : [element("p", "There is no table evidence for it.")]));
  Object.assign(box, { id: "evidence", role: "status" });
  word.closest("td").append(box);
  word.classList.add("chosen");
  all(".source .w", word.closest("tr"))[place]?.classList.add("chosen");
}

document.getElementById("filters").addEventListener("input", () => {
  const wanted = fold(search.value.trim());
  filter(({ text }) => text.includes(wanted));
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("th button")) sortBy(target.parentElement);
  if (target.matches("[data-evidence]")) toggleEvidence(target);
  if (target.matches(".find")) {
    search.value = target.textContent;
    filter(({ flagged }) => flagged.includes(fold(search.value)));
    document.getElementById("segments").scrollIntoView();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("[data-evidence]") && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
    toggleEvidence(event.target);
  }
});

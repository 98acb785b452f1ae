"use strict";

// Strings become text nodes, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function startViewer(viewer) {
  const [age, wipe, label] = ["#age", "#wipe", "output"].map((selector) => viewer.querySelector(selector));
  const ticks = [...viewer.querySelector(".ticks").children];
  age.oninput = () => {
    for (const part of document.querySelectorAll("[data-stop]")) part.hidden = part.dataset.stop !== age.value;
    ticks.forEach((tick, stop) => tick.classList.toggle("current", stop === age.valueAsNumber));
    label.value = age.ariaValueText = ticks[age.value].textContent;
  };
  wipe.oninput = () => viewer.style.setProperty("--wipe", `${wipe.value}%`);
  age.oninput();
}

const collator = new Intl.Collator(undefined, { numeric: true });
const valueOf = (cell) => (Array.isArray(cell) ? cell[0] : cell);
const isEmpty = (value) => value === null || value === "";

// Empty cells go last, in either direction.
function sorted(rows, column, direction) {
  return [...rows].sort((first, second) => {
    const a = valueOf(first[column]), b = valueOf(second[column]);
    if (isEmpty(a) || isEmpty(b)) return isEmpty(a) - isEmpty(b);
    return direction * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
  });
}

function tableCell(cell, decimals, className) {
  const text = (value) => (typeof value === "number" && decimals !== null ? value.toFixed(decimals) : `${value ?? ""}`);
  const interval = Array.isArray(cell) ? [element("small", {}, `${text(cell[1])} to ${text(cell[2])}`)] : [];
  return element("td", { className }, text(valueOf(cell)), ...interval);
}

function card([id, from, to, estimated, images, thumbnail]) {
  const link = (path, ...inside) => element("a", { href: `./${path.split("/").map(encodeURIComponent).join("/")}` }, ...inside);
  const picture = thumbnail ? element("img", { src: thumbnail, alt: `${id} at ${from} and ${to}` }) : "Open the picture";
  const others = images.slice(1).flatMap((path, index) => [index ? " " : " · alternatives ", link(path, index + 1)]);
  const ages = element("span", { className: "quiet" }, `${from}${estimated ? " (estimated)" : ""} to ${to}`, ...others);
  return element("div", { className: "card" }, link(images[0], picture), element("b", { title: id }, id), ages);
}

// Only one page of rows is in the document at a time, so that their number hardly matters.
function startListing(listing) {
  const [data, filter, order, count, previous, next, items] =
    ["script", "input", ".order", ".count", ".previous", ".next", ".items"].map((selector) => listing.querySelector(selector));
  const { columns, rows } = JSON.parse(data.textContent);
  const isGallery = listing.dataset.kind === "gallery";
  const pageSize = isGallery ? 60 : 15;
  const classes = columns.map((_, column) => (rows.some((row) => typeof row[column] === "string") ? "" : "number"));
  let ordered = rows, matching = rows;

  const buttons = columns.map(([heading], column) => element("button", { onclick: () => sortBy(column) }, heading));
  const body = isGallery ? items : element("tbody", {});
  if (isGallery) {
    order.append(element("span", { className: "quiet" }, "Sort by"), ...buttons);
  } else {
    const headings = buttons.map((button, column) => element("th", { className: classes[column], scope: "col" }, button));
    items.append(element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body));
  }
  const tableRow = (row) => element("tr", {}, ...row.map((cell, at) => tableCell(cell, columns[at][1], classes[at])));

  function show(start) {
    const page = matching.slice(start, start + pageSize), end = start + page.length;
    body.replaceChildren(...page.map(isGallery ? card : tableRow));
    count.textContent = page.length ? `${start + 1} to ${end} of ${matching.length}` : "Nothing matches";
    Object.assign(previous, { disabled: !start, onclick: () => show(start - pageSize) });
    Object.assign(next, { disabled: end === matching.length, onclick: () => show(end) });
  }

  function applyFilter() {
    const wanted = filter.value.trim().toLowerCase();
    const holds = (row) => columns.some((_, column) => `${valueOf(row[column]) ?? ""}`.toLowerCase().includes(wanted));
    matching = wanted ? ordered.filter(holds) : ordered;
    show(0);
  }

  function sortBy(column) {
    const direction = buttons[column].className === "ascending" ? "descending" : "ascending";
    buttons.forEach((button, at) => (button.className = at === column ? direction : ""));
    ordered = sorted(rows, column, direction === "ascending" ? 1 : -1);
    applyFilter();
  }

  filter.oninput = applyFilter;
  listing.querySelector(".tools").hidden = !isGallery && rows.length <= pageSize;
  show(0);
}

document.querySelectorAll(".viewer").forEach(startViewer);
document.querySelectorAll(".listing").forEach(startListing);

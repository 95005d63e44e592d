// Building elements and writing numbers. Strings only ever become text nodes or attribute values.
"use strict";

const study = JSON.parse(document.getElementById("study").textContent);
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function show(id, ...children) {
  byId(id).replaceChildren();
  fill(byId(id), {}, children);
}

// What a message has between backticks is set as code.
const prose = (text) => text.split(/`([^`]+)`/).map((part, place) => (place % 2 ? el("code", {}, part) : part));

function table(head, rows, kind) {
  const header = head.length > 0 && el("thead", {}, el("tr", {}, head.map((text) => el("th", {}, text))));
  const body = rows.map((row) =>
    el("tr", {}, row.map((cell) => (cell instanceof HTMLTableCellElement ? cell : el("td", {}, cell)))),
  );
  return el("div", { class: "scroll" }, el("table", { class: kind }, header, el("tbody", {}, body)));
}

// `options` are [value, text] pairs. A choice of one is no choice, and is shown as plain text.
function chooser(name, options, chosen, onChange) {
  if (options.length === 1) {
    return options[0][1] && el("div", { class: "choice" }, el("span", {}, name), el("b", {}, options[0][1]));
  }
  const select = el(
    "select",
    { "aria-label": name },
    options.map(([value, text]) => el("option", { value, selected: value === chosen }, text || "(none)")),
  );
  select.addEventListener("change", () => {
    const { id } = select.closest(".choosers");
    onChange(options[select.selectedIndex][0]);
    byId(id).querySelector(`select[aria-label="${CSS.escape(name)}"]`)?.focus();
  });
  return el("label", { class: "choice" }, el("span", {}, name), select);
}

const distinct = (values) => [...new Set(values)];
const ascending = (sizes) => distinct(sizes).sort((a, b) => a - b);

// Values keep three digits, as in text and figures; ticks and whole sizes drop their zeros.
function number(value, minimumSignificantDigits = 1) {
  if (value === null) return "n/a";
  const options = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { minimumSignificantDigits, maximumSignificantDigits: 3 };
  return value.toLocaleString("en-US", options);
}

function bytes(value) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(5, Math.max(0, Math.floor(Math.log2(Math.abs(value) || 1) / 10)));
  const scaled = value / 1024 ** power;
  return `${number(scaled, Number.isInteger(scaled) ? 1 : 3)} ${units[power]}`;
}

function quantity(value, unit) {
  if (value === null) return "n/a";
  if (unit === "bytes") return bytes(value);
  if (unit === "share") return `${(100 * value).toFixed(2)}%`;
  return `${number(value, value ? 3 : 1)} ${unit}`.trim();
}

function change(ratio) {
  const difference = Math.round(1000 * (ratio - 1)) / 10;
  const size = Math.abs(difference);
  const sign = difference > 0 ? "+" : difference < 0 ? "\u2212" : "";
  return `${sign}${size < 100 ? size.toFixed(1) : number(size)}%`;
}

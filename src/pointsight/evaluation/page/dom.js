// Names come from the user's bag, so they only ever become text nodes, and are only ever keys of a Map.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const colours = new Map(data.colours);
const css = (rgb, alpha = 1) => `rgb(${rgb.join(" ")} / ${alpha})`;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== false));
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const key = (name, rgb = colours.get(name)) =>
  html("span", { class: "key" }, html("i", { style: `background: ${css(rgb)}` }), name);

function figure(value) {
  if (value === null || value === undefined) return "–";
  return value.toFixed(Number.isInteger(value) ? 0 : Math.abs(value) >= 1 ? 2 : 3);
}

function table(headings, rows, attributes = {}) {
  const cell = (content) => (content instanceof HTMLTableCellElement ? content : html("td", {}, content));
  const head = html("thead", {}, html("tr", {}, headings.map((text) => html("th", {}, text))));
  return html("table", attributes, head, html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell)))));
}

"use strict";
// Elements are built from nodes and never from markup, so a name is always text.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const quiet = (...children) => html("bdi", { class: "quiet" }, children);
const small = (...children) => html("small", {}, children);
const tag = (text, tone) => html("span", { class: `tag ${tone}` }, text);

const MIB = 2 ** 20;
const GIB = 2 ** 30;
const FORMATS = [0, 1, 2].map((digits) => new Intl.NumberFormat("en", { maximumFractionDigits: digits }));
const figure = (value) => FORMATS[value >= 100 ? 0 : value >= 10 ? 1 : 2].format(value);
const percent = (fraction) => `${figure(Math.round(fraction * 100))}%`;

// `quantity` is spelled as in a manifest, `amount` as in a sentence.
const CPU = {
  index: 0,
  title: "CPU",
  field: "cpu_cores",
  unit: () => 1,
  quantity: (cores) => (Number.isInteger(cores) ? `${cores}` : `${Number((cores * 1000).toFixed(1))}m`),
  amount: (cores) => (cores && cores < 1 ? CPU.quantity(cores) : `${figure(cores)} ${cores === 1 ? "core" : "cores"}`),
};
const MEMORY = {
  index: 1,
  title: "Memory",
  field: "memory_bytes",
  unit: (bytes) => (bytes >= 2 * GIB ? GIB : MIB),
  quantity: (bytes) => (bytes % GIB ? `${Number((bytes / MIB).toFixed(1))}Mi` : `${bytes / GIB}${bytes ? "Gi" : ""}`),
  amount: (bytes) => (bytes >= GIB ? `${figure(bytes / GIB)} GiB` : `${figure(bytes / MIB)} MiB`),
};

// The view, filters, order and open row live in the address, so that a link or a reload keeps them.
const address = {
  view: () => location.hash.slice(1).split("?")[0],
  values: () => new URLSearchParams(location.hash.split("?")[1]),
  change(changes) {
    const values = this.values();
    for (const [name, value] of Object.entries(changes)) value ? values.set(name, value) : values.delete(name);
    history.replaceState(null, "", `#${this.view()}${values.size ? "?" : ""}${values}`);
  },
};

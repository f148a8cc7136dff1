// Shows the view that the address names. A table's rows are unpacked when it is first seen.

const REFRESH_MS = 15000;
let data = null;
let tables = {};

function tableOf(name) {
  data ??= JSON.parse(document.getElementById("data").textContent);
  const { fields, rows: arrays } = data.tables[name];
  const rows = arrays.map((values) => {
    const row = {};
    fields.forEach((field, place) => (row[field] = values[place]));
    return row;
  });
  return new Table(name, rows, LAYOUTS[name](data, rows), data.clusters);
}

function show() {
  const sections = [...document.querySelectorAll("[data-view]")];
  const shown = sections.find((section) => section.dataset.view === address.view()) ?? sections[0];
  for (const section of sections) section.hidden = section !== shown;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${shown.dataset.view}` ? "page" : null;
  }
  for (const place of shown.querySelectorAll("[data-table]")) {
    (tables[place.dataset.table] ??= tableOf(place.dataset.table)).mount(place);
  }
}

function arrive() {
  show();
  const opened = document.querySelector("section:not([hidden]) .detail");
  opened ? opened.scrollIntoView({ block: "center" }) : scrollTo(0, 0);
}

const readerIsBusy = () => document.activeElement.matches("input, select") || !getSelection().isCollapsed;

async function refresh() {
  try {
    if (document.hidden || readerIsBusy()) return;
    const reply = await fetch(location.pathname, { cache: "no-store", signal: AbortSignal.timeout(4 * REFRESH_MS) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("page");
    if (!page) throw new Error(`HTTP ${reply.status}`);
    if (readerIsBusy()) return;
    const top = scrollY;
    document.getElementById("page").replaceWith(page);
    [data, tables] = [null, {}];
    show();
    scrollTo(0, top);
  } catch {
    document.getElementById("offline").textContent = "The server does not answer.";
  } finally {
    setTimeout(refresh, REFRESH_MS);
  }
}

addEventListener("hashchange", arrive);
arrive();
if ("live" in document.getElementById("page").dataset) setTimeout(refresh, REFRESH_MS);

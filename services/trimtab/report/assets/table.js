// A table that sorts and filters all its rows, and draws one page of them.

const PAGE_ROWS = 50;
const byName = new Intl.Collator("en", { numeric: true }).compare;

// Unknown values come last in either direction.
function sorted(rows, value, sign) {
  const compare = (a, b) => (typeof a === "string" ? byName(a, b) : a - b);
  return rows
    .map((row) => [value(row), row])
    .sort(([a], [b]) => (a == null || b == null ? (a == null) - (b == null) : sign * compare(a, b)))
    .map(([, row]) => row);
}

// `layout` has `columns`, `text` to search, and optionally `groups` to choose from and `key` with `detail` to open a row.
class Table {
  constructor(name, rows, layout, clusters) {
    Object.assign(this, { name, rows, layout, clusters, order: { by: "", rows } });
    this.columns = layout.columns.filter(Boolean);
  }

  get(setting) {
    return address.values().get(`${this.name}.${setting}`) ?? "";
  }

  set(settings) {
    address.change(Object.fromEntries(Object.entries(settings).map(([name, value]) => [`${this.name}.${name}`, value])));
    this.draw();
  }

  mount(place) {
    const narrow = (setting) => (event) => this.set({ [setting]: event.target.value, page: "", open: "" });
    const choice = (setting, title, all, values) => {
      const option = (value) => html("option", { value, selected: value === this.get(setting) }, value || all);
      return html("select", { "aria-label": title, change: narrow(setting) }, ["", ...values].map(option));
    };
    const groups = this.layout.groups ? [...new Set(this.rows.flatMap(this.layout.groups))].sort(byName) : [];
    const search = { type: "search", placeholder: "Filter", "aria-label": "Filter", value: this.get("find") };
    this.count = html("output", {});
    this.heads = this.columns.map((column) => this.head(column));
    this.body = html("tbody", {});
    this.back = html("button", { click: () => this.turn(-1) }, "Previous");
    this.forth = html("button", { click: () => this.turn(1) }, "Next");
    this.pager = html("div", { class: "pager" }, this.back, this.forth);
    place.replaceChildren(
      html(
        "div",
        { class: "controls" },
        html("input", { ...search, input: narrow("find") }),
        this.clusters.length > 1 && choice("cluster", "Cluster", "All clusters", this.clusters),
        groups.length > 0 && choice("show", "Show", "Everything", groups),
        this.count,
      ),
      html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, this.heads)), this.body)),
      this.pager,
    );
    this.draw();
  }

  head({ title, value, style, largestFirst = style === "number" || style === "gauge" }) {
    const cycle = largestFirst ? [`-${title}`, title, ""] : [title, `-${title}`, ""];
    const click = () => this.set({ sort: cycle[(cycle.indexOf(this.get("sort")) + 1) % 3], page: "", open: "" });
    return html("th", { class: style }, value ? html("button", { click }, title) : title);
  }

  turn(pages) {
    this.set({ page: this.page + pages + 1, open: "" });
    this.count.scrollIntoView({ block: "nearest" });
  }

  ordered() {
    const by = this.get("sort");
    if (by !== this.order.by) {
      const column = this.columns.find(({ title, value }) => value && title === by.replace(/^-/, ""));
      this.order = { by, rows: column ? sorted(this.rows, column.value, by.startsWith("-") ? -1 : 1) : this.rows };
    }
    return this.order.rows;
  }

  matching() {
    const words = this.get("find").toLowerCase().split(/\s+/).filter(Boolean);
    const [cluster, group] = [this.get("cluster"), this.get("show")];
    const holds = (row, word) => (row.text ??= [row.cluster, ...this.layout.text(row)].join("/").toLowerCase()).includes(word);
    return this.ordered().filter(
      (row) =>
        (!cluster || row.cluster === cluster) &&
        (!group || this.layout.groups?.(row).includes(group)) &&
        words.every((word) => holds(row, word)),
    );
  }

  draw() {
    const rows = this.matching();
    const [sort, open] = [this.get("sort"), this.get("open")];
    const opened = open && this.layout.key ? rows.findIndex((row) => this.layout.key(row) === open) : -1;
    const last = Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0);
    const asked = opened < 0 ? (parseInt(this.get("page")) || 1) - 1 : Math.floor(opened / PAGE_ROWS);
    this.page = Math.min(Math.max(asked, 0), last);
    const start = this.page * PAGE_ROWS;
    const shown = rows.slice(start, start + PAGE_ROWS);
    this.body.replaceChildren(...shown.flatMap((row) => this.lines(row, row === rows[opened])));
    const range = last ? `${figure(start + 1)}–${figure(start + shown.length)} of ` : "";
    this.count.textContent = rows.length ? `${range}${figure(rows.length)} ${rows.length > 1 ? "rows" : "row"}` : "Nothing matches";
    this.pager.hidden = !last;
    this.back.disabled = !this.page;
    this.forth.disabled = this.page === last;
    this.columns.forEach(({ title }, number) => {
      this.heads[number].ariaSort = sort === title ? "ascending" : sort === `-${title}` ? "descending" : null;
    });
  }

  lines(row, isOpen) {
    const cells = this.columns.map(({ cell, value, style }) => html("td", { class: style }, (cell ?? value)(row, isOpen)));
    if (!this.layout.detail) return [html("tr", {}, cells)];
    const click = (event) => {
      if (!getSelection().isCollapsed && event.detail) return;
      const number = [...this.body.querySelectorAll(".opens")].indexOf(event.currentTarget);
      this.set({ open: isOpen ? "" : this.layout.key(row), page: this.page && this.page + 1 });
      this.body.querySelectorAll(".opener")[number].focus();
    };
    const line = html("tr", { class: "opens", click }, cells);
    if (!isOpen) return [line];
    return [line, html("tr", { class: "detail" }, html("td", { colspan: cells.length }, this.layout.detail(row)))];
  }
}

// Daily usage as columns, under lines for the current request, the proposed one and the limit.

function dailyUsage(row, resource) {
  const days = row.days.map(([day, mean, peak, kibibytes]) =>
    resource === CPU ? { day, mean, peak } : { day, mean: null, peak: kibibytes && kibibytes * 1024 },
  );
  return days.filter(({ peak }) => peak != null);
}

function levels(row, resource) {
  const all = { current: row.requests, proposed: row.proposed, limit: row.limits };
  return Object.entries(all)
    .map(([name, pair]) => ({ name, value: pair[resource.index] }))
    .filter(({ value }) => value != null);
}

// A day with no samples stays a gap.
function plot(days, lines, top, { left, right, upper, lower }, describe) {
  const first = days[0].day;
  const step = (right - left) / (days.at(-1).day - first + 1);
  const width = Math.min(step * 0.75, 36);
  const x = (day) => left + (day - first + 0.5) * step;
  const y = (value) => lower - (value / top) * (lower - upper);
  const column = (name, day, value, title) =>
    svg("rect", { class: name, x: x(day) - width / 2, width, y: y(value), height: lower - y(value) }, title);
  const rule = (name, value) => svg("line", { class: name, x1: left, x2: right, y1: y(value), y2: y(value) });
  const marks = [
    days.map((each) => column("peak", each.day, each.peak, describe && svg("title", {}, describe(each)))),
    days.map(({ day, mean }) => describe && mean != null && column("mean", day, mean)),
    lines.map(({ name, value }) => rule(name, value)),
  ];
  return { x, y, step, rule, marks };
}

const highest = (days, lines) => Math.max(...days.map(({ peak }) => peak), ...lines.map(({ value }) => value)) || 1;

function sparkline(row, resource) {
  const days = dailyUsage(row, resource);
  const lines = levels(row, resource).filter(({ name }) => name !== "limit");
  if (!days.length) return null;
  const { marks } = plot(days, lines, highest(days, lines), { left: 1, right: 71, upper: 2, lower: 30 });
  return svg("svg", { class: "plot spark", viewBox: "0 0 72 30", "aria-hidden": "true" }, marks);
}

function roundStep(range, unit) {
  const power = 10 ** Math.floor(Math.log10(range / unit / 4));
  return [1, 2, 5, 10].map((factor) => factor * power * unit).find((step) => range / step <= 4);
}

const DATES = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
const dateOf = (day) => DATES.format(day * 864e5);

function usageChart(row, resource) {
  const days = dailyUsage(row, resource);
  if (!days.length) return html("p", { class: "quiet" }, "No daily usage to plot.");
  // A limit far above everything else would flatten the plot.
  const all = levels(row, resource);
  const reach = 2 * highest(days, all.filter(({ name }) => name !== "limit"));
  const lines = all.filter(({ value }) => value <= reach).sort((a, b) => a.value - b.value);
  const top = highest(days, lines) * 1.05;
  const box = { left: 52, right: 470, upper: 12, lower: 160 };
  const describe = ({ day, mean, peak }) =>
    `${dateOf(day)}: peak ${resource.amount(peak)}${mean == null ? "" : `, mean ${resource.amount(mean)}`}`;
  const { x, y, step, rule, marks } = plot(days, lines, top, box, describe);

  const tick = roundStep(top, resource.unit(top));
  const ticks = Array.from({ length: Math.floor(top / tick) + 1 }, (_, number) => number * tick);
  const axis = ticks.map((value) => [
    rule("grid", value),
    svg("text", { x: box.left - 6, y: y(value) + 4, "text-anchor": "end" }, resource.quantity(value)),
  ]);
  const dates = days
    .filter(({ day }) => (days.at(-1).day - day) % Math.ceil(56 / step) === 0)
    .map(({ day }) => svg("text", { x: x(day), y: box.lower + 16, "text-anchor": "middle" }, dateOf(day)));
  // Labels of close lines are pushed apart, from the top down.
  let free = 0;
  const labels = lines.toReversed().map(({ name, value }) => {
    const at = Math.max(y(value) + 4, free);
    free = at + 13;
    return svg("text", { class: name, x: box.right + 6, y: at }, `${name} ${resource.quantity(value)}`);
  });
  const about = { role: "img", "aria-label": `${resource.title} by day. ${days.map(describe).join("; ")}` };
  return svg("svg", { class: "plot chart", viewBox: "0 0 590 186", ...about }, axis, marks, dates, labels);
}

// One bar for each share of a whole, such as today's and the plan's.
function gauge(shares) {
  const bars = shares.map((share, number) => [
    svg("rect", { class: "track", y: 7 * number, width: 100, height: 5 }),
    svg("rect", { class: share > 1 ? "over" : ["now", "then"][number], y: 7 * number, width: Math.min(100 * share, 100), height: 5 }),
  ]);
  return svg("svg", { class: "bars", viewBox: "0 0 100 12", preserveAspectRatio: "none", "aria-hidden": "true" }, bars);
}

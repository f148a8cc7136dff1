// The columns of the other tables.

const OUTCOMES = { remove: ["Can go", "good"], add: ["To add", "warn"], keep: ["Stays", "quiet"] };
const PODS = { title: "Pods", field: "pods", amount: figure };

const textColumn = (title, field) => ({ title, value: (row) => row[field] });
const numberColumn = (title, value, spell = figure) => ({
  title,
  style: "number",
  value,
  cell: (row) => (value(row) == null ? "–" : spell(value(row))),
});
const podColumn = (data) => ({
  title: "Pod",
  style: "name",
  value: (row) => row.pod,
  cell: (row) => [row.pod, small(placeOf(row, data))],
});
const nodeColumn = (data) => ({
  title: "Node",
  style: "name",
  value: (row) => row.node,
  cell: (row) => [row.node, small([data.clusters.length > 1 && row.cluster, row.instance_type].filter(Boolean).join(" · "))],
});

function roomColumn({ title, field, amount }) {
  const share = (row, load) => (load && row.allocatable[field] ? load[field] / row.allocatable[field] : null);
  const cell = (row) => {
    const whole = row.allocatable[field];
    if (share(row, row.before) == null) return quiet(row.before ? "none" : `? of ${amount(whole)}`);
    const shares = [row.before, row.after].filter(Boolean).map((load) => share(row, load));
    const left = whole - row.before[field];
    const room = row.outcome === "add" ? "" : `, ${amount(Math.abs(left))} ${left < 0 ? "over" : "free"}${row.after ? " now" : ""}`;
    return [gauge(shares), small(`${shares.map(percent).join(" → ")} of ${amount(whole)}${room}`)];
  };
  return { title, style: "gauge", value: (row) => share(row, row.before), cell };
}

const LAYOUTS = {
  workloads: workloadsLayout,
  nodes: (data, rows) => ({
    text: (row) => [row.node, row.instance_type, ...row.reasons],
    groups: (row) => OUTCOMES[row.outcome]?.slice(0, 1) ?? [],
    columns: [
      nodeColumn(data),
      ...[CPU, MEMORY, PODS].map(roomColumn),
      {
        title: rows[0].outcome ? "Plan" : "Notes",
        value: (row) => OUTCOMES[row.outcome]?.[0] ?? row.reasons[0],
        cell: (row) => [row.outcome && tag(...OUTCOMES[row.outcome]), row.reasons.map((reason) => small(reason))],
      },
    ],
  }),
  throttled: (data) => ({
    text: (row) => [row.namespace, row.workload, row.container],
    groups: (row) => [row.verdict, row.bursting && "Bursting"].filter(Boolean),
    columns: [
      {
        title: "Container",
        style: "name",
        value: (row) => row.workload,
        cell: (row) => [
          html("a", { href: `#workloads?${new URLSearchParams({ "workloads.open": seriesOf(row) })}` }, row.workload),
          " ",
          quiet(row.container),
          small(placeOf(row, data)),
        ],
      },
      {
        title: "Throttled periods",
        style: "gauge",
        value: (row) => row.throttled,
        cell: (row) => [gauge([row.throttled]), small(percent(row.throttled))],
      },
      numberColumn("Mean use", (row) => row.mean_cores, CPU.amount),
      numberColumn("Limit", (row) => row.limit_cores, CPU.amount),
      {
        title: "Verdict",
        value: (row) => row.verdict,
        cell: (row) => [row.verdict && tag(row.verdict, "warn"), row.bursting && tag("Bursting", "good")],
      },
    ],
  }),
  grants: (data) => ({
    text: (row) => [row.namespace, row.pod, row.node, row.note],
    groups: (row) => [row.grant],
    columns: [podColumn(data), textColumn("Node", "node"), textColumn("Grant", "grant"), textColumn("Note", "note")],
  }),
  moves: (data) => ({
    text: (row) => [row.namespace, row.pod, row.source, row.target],
    columns: [podColumn(data), { title: "From", value: (row) => row.source || "(pending)" }, textColumn("To", "target")],
  }),
  unplaced: (data) => ({
    text: (row) => [row.namespace, row.pod, row.reason],
    columns: [podColumn(data), textColumn("Reason", "reason")],
  }),
  fit: (data, rows) => ({
    text: (row) => [row.node, ...row.reasons],
    groups: (row) => [row.feasible ? "Feasible" : "Not feasible"],
    columns: [
      nodeColumn(data),
      numberColumn("Replicas", (row) => row.replicas),
      rows.some((row) => row.assigned) && numberColumn("Assigned", (row) => row.assigned),
      numberColumn("Score", (row) => (row.feasible ? row.score : null)),
      {
        title: "Plugin scores",
        cell: (row) => small(Object.entries(row.scores).map((entry) => entry.join("\u00a0")).join(", ")),
      },
      { title: "Why no more", cell: (row) => row.reasons.map((reason) => tag(reason, row.feasible ? "quiet" : "bad")) },
    ],
  }),
};

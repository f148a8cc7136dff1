// The table of containers, and what opens under one of its rows.

const seriesOf = (row) => [row.cluster, row.namespace, row.kind, row.workload, row.container].join("/");
const placeOf = (row, data) => (data.clusters.length > 1 ? `${row.cluster} / ${row.namespace}` : row.namespace);

function fromTo(resource, now, proposed, known) {
  const spelled = now == null ? "unset" : resource.quantity(now);
  if (proposed == null) return known ? spelled : "–";
  if (!known || proposed === now) return resource.quantity(proposed);
  return [quiet(`${spelled} → `), resource.quantity(proposed)];
}

function requestColumn(resource) {
  const cell = (row) => {
    const [now, proposed] = [row.requests[resource.index], row.proposed[resource.index]];
    const share = now && proposed != null && `${proposed < now ? "−" : "+"}${percent(Math.abs(proposed / now - 1))}`;
    const remark = proposed == null ? "no proposal" : !row.applicable ? "do not apply" : proposed === now ? "unchanged" : share;
    const text = html("div", {}, fromTo(resource, now, proposed, row.vetted), remark ? small(remark) : null);
    return html("div", { class: "sized" }, sparkline(row, resource), text);
  };
  return { title: `${resource.title} request`, value: (row) => row.proposed[resource.index], largestFirst: true, cell };
}

function changeColumn(resource) {
  const value = (row) => row.change?.[resource.index];
  const cell = (row) => {
    const change = value(row);
    if (!change) return quiet("–");
    return html("span", { class: change < 0 ? "good" : "warn" }, change < 0 ? "−" : "+", resource.amount(Math.abs(change)));
  };
  return { title: `${resource.title}, all pods`, style: "number", largestFirst: false, value, cell };
}

function resourceDetail(row, resource) {
  const { index } = resource;
  const facts = [
    row.vetted && ["Limit ", fromTo(resource, row.limits[index], row.proposed_limits[index], true), ". "],
    row.needed[index] != null && `Usage alone asks for ${resource.quantity(row.needed[index])}.`,
  ];
  const title = [resource.title, " ", quiet(resource === CPU ? "daily mean and peak" : "daily peak")];
  return html("div", {}, html("h3", {}, title), usageChart(row, resource), html("p", {}, facts));
}

function autoscalerPair(hpa) {
  const request = (hpa.resource === "cpu" ? CPU : MEMORY).quantity(hpa.paired_request);
  return (
    `Optional, and only together: a ${hpa.resource} request of ${request}, and HPA ${hpa.name} ` +
    `from ${hpa.current_target_percent}% to ${hpa.proposed_target_percent}%`
  );
}

function workloadsLayout(data, rows) {
  const vetted = rows.some((row) => row.vetted);
  return {
    key: seriesOf,
    text: (row) => [row.namespace, row.workload, row.container, row.kind, ...row.risks, ...row.flags],
    groups: (row) =>
      [
        row.risks.length && "At risk",
        row.change?.some((change) => change < 0) && "Cuts",
        row.change?.some((change) => change > 0) && "Raises",
        !row.applicable && "Do not apply",
        ...row.risks,
        ...row.flags,
      ].filter(Boolean),
    columns: [
      {
        title: "Container",
        style: "name",
        value: (row) => `${row.workload} ${row.container}`,
        cell: (row, isOpen) => [
          html("button", { class: "opener", "aria-expanded": `${isOpen}` }, row.workload),
          " ",
          quiet(row.container),
          small(`${placeOf(row, data)} · ${row.kind}`),
        ],
      },
      vetted && { title: "Pods", style: "number", value: (row) => row.pods, cell: (row) => row.pods ?? "–" },
      requestColumn(CPU),
      requestColumn(MEMORY),
      vetted && changeColumn(CPU),
      vetted && changeColumn(MEMORY),
      {
        title: "Findings",
        cell: (row) => [row.risks.map((risk) => tag(risk, "bad")), row.flags.map((flag) => tag(flag, row.applicable ? "quiet" : "warn"))],
      },
    ],
    detail: (row) => [
      html("div", { class: "columns" }, resourceDetail(row, CPU), resourceDetail(row, MEMORY)),
      html(
        "ul",
        { class: "sentences" },
        [...row.reasons.map((place) => data.sentences[place]), ...row.hpa.map(autoscalerPair)].map((text) => html("li", {}, text)),
      ),
      small(`From ${figure(row.samples)} samples over ${figure(row.days_covered)} days.`),
    ],
  };
}

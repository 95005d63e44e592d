// Intervals along one axis; bytes by layer and time series, for a cell beside its baseline.

const PLOT = { width: 340, height: 150, left: 62, right: 10, top: 10, bottom: 24 };
const MOST_LAYER_ROWS = 12;

// A grid with a single row or column has room for its intervals, drawn on a logarithmic scale.
function intervalTable(ids, outcomes, tileOf) {
  const bounded = (outcome) => outcome?.ratio > 0 && outcome.low > 0 && outcome.high > 0;
  const ends = [...outcomes.values()].filter(bounded).flatMap((outcome) => [outcome.low, outcome.high]);
  const [least, most] = [Math.min(1 - study.margin, ...ends), Math.max(1 + study.margin, ...ends)];
  const x = (ratio) => 6 + (248 * Math.log(ratio / least)) / (Math.log(most / least) || 1);
  const bar = (outcome) => svg(
    "svg",
    { width: 260, height: 48, "aria-hidden": "true" },
    svg("path", { class: "margin", d: `M${x(1 - study.margin)} 0H${x(1 + study.margin)}V48H${x(1 - study.margin)}z` }),
    svg("path", { class: "unity", d: `M${x(1)} 0V48` }),
    bounded(outcome) && [
      svg("path", { class: "interval", d: `M${x(outcome.low)} 19v10m0 -5H${x(outcome.high)}m0 -5v10` }),
      svg("circle", { cx: x(outcome.ratio), cy: 24, r: 3.5 }),
    ],
  );
  const rows = ids.map((id) => {
    const outcome = outcomes.get(id);
    const { data, wal } = study.cells[id];
    const text = bounded(outcome) && `${change(outcome.low)} to ${change(outcome.high)}`;
    return [el("th", { scope: "row" }, `${data} / ${wal} kB`), tileOf(id), ...(ends.length ? [text, bar(outcome)] : [])];
  });
  return table(["Data / WAL", "", ...(ends.length ? ["95% interval", "against the margin, in grey"] : [])], rows, "grid intervals");
}

function layerRows(grid, chosen) {
  const all = study.situations[grid.situation].cells.filter((id) => !study.cells[id].hole);
  if (all.length <= MOST_LAYER_ROWS) return all;
  const { panel, wal, data } = study.cells[chosen];
  return all.filter((id) => {
    const cell = study.cells[id];
    return id === grid.baseline || (cell.panel === panel && (cell.wal === wal || cell.data === data));
  });
}

function layerChart(grid, chosen) {
  const siblings = study.grids.filter((g) => g.situation === grid.situation && g.step === grid.step);
  const find = (suffix) =>
    study.layers.map((name) => siblings.find((g) => g.metric === name + suffix)).filter(Boolean);
  const layers = find("_per_tx").length ? find("_per_tx") : find("");
  if (layers.length < 2) return [];
  const cells = layerRows(grid, chosen);
  const columns = layers.map(outcomesOf);
  const most = Math.max(...columns.flatMap((outcomes) => cells.map((id) => outcomes.get(id)?.mean ?? 0)));
  if (most === 0) return [];
  const rows = cells.map((id) => [
    el("th", { scope: "row", class: id === chosen && "chosen" }, study.cells[id].label, id === grid.baseline && " (baseline)"),
    ...columns.map((outcomes) => {
      const outcome = outcomes.get(id);
      if (outcome?.status !== "ok") return el("small", {}, outcome?.status ?? "not measured");
      const bar = el("span", { class: `bar${id === grid.baseline ? " base" : ""}` });
      bar.style.width = `${(100 * outcome.mean) / most}%`;
      return [bytes(outcome.mean), bar];
    }),
  ]);
  const perTransaction = layers[0].metric.endsWith("_per_tx");
  const head = layers.map((g) =>
    el("a", { href: gridLink(study.grids.indexOf(g), chosen) }, g.label.replace(" per transaction", "")),
  );
  return [
    el("h3", {}, `Bytes by layer${perTransaction ? ", per transaction" : ""}`),
    el("p", { class: "aside" }, "Means, all on one scale. Each heading leads to that layer's grid, with its verdicts."),
    table(["", ...head], rows, "layers"),
  ];
}

function linePath(run, column, x, y) {
  let pen = "M";
  return run.second.map((second, i) => {
    const value = run[column][i];
    if (value === null) {
      pen = "M";
      return "";
    }
    const part = `${pen}${x(second).toFixed(1)} ${y(value).toFixed(1)}`;
    pen = "L";
    return part;
  }).join("");
}

// The next round number of units, whose half is round too.
function roundUp(value, unit) {
  const decade = unit * 10 ** Math.floor(Math.log10(value / unit));
  return decade * [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].find((factor) => factor * decade >= value * 0.999);
}

function lineChart([column, heading, unit], groups) {
  const format = unit === "bytes" ? bytes : number;
  const title = unit && unit !== "bytes" ? `${heading}, ${unit}` : heading;
  const lines = groups.flatMap(([kind, runs]) => runs.filter((run) => run[column]).map((run) => [kind, run]));
  if (!lines.length) return null;
  const seconds = lines.flatMap(([, run]) => run.second);
  const [first, last] = [Math.min(0, ...seconds), Math.max(1, ...seconds)];
  const peak = Math.max(...lines.flatMap(([, run]) => run[column]));
  if (peak <= 0) return el("figure", {}, el("figcaption", {}, title), el("p", { class: "aside" }, "Zero throughout."));
  const top = roundUp(peak, format === bytes ? 1024 ** Math.floor(Math.log2(peak) / 10) : 1);
  const { width, height, left, right, bottom } = PLOT;
  const x = (second) => left + ((second - first) / (last - first)) * (width - left - right);
  const y = (value) => height - bottom - (value / top) * (height - bottom - PLOT.top);
  const ticks = [0, last, ...(x(0) - x(first) > 40 ? [first] : [])];
  return el("figure", {}, el("figcaption", {}, title), svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    svg("rect", { class: "warmup", x: left, y: y(top), width: x(0) - left, height: y(0) - y(top) }),
    [0, top / 2, top].map((value) => [
      svg("path", { class: "rule", d: `M${left} ${y(value)}H${width - right}` }),
      svg("text", { x: left - 5, y: y(value) + 4, "text-anchor": "end" }, format(value)),
    ]),
    ticks.map((second) =>
      svg("text", { x: x(second), y: height - 4, "text-anchor": second === last ? "end" : "middle" }, `${number(second)} s`),
    ),
    lines.map(([kind, run]) => [
      svg("path", { class: `line ${kind}`, d: linePath(run, column, x, y) }),
      run.checkpoints.map((second) => svg("path", { class: `tick ${kind}`, d: `M${x(second)} ${y(0)}v7` })),
    ]),
  ));
}

function seriesCharts(chosen, baseline) {
  const runs = study.cells[chosen].series;
  if (!runs.length) return [];
  const compared = baseline !== null && baseline !== chosen;
  const groups = [["base", compared ? study.cells[baseline].series : []], ["own", runs]];
  const step = Math.max(...runs.map((run) => run.step));
  return [
    el("h3", {}, "Over time"),
    el(
      "p",
      { class: "aside" },
      el("span", { class: "key own" }), study.cells[chosen].label,
      compared && [el("span", { class: "key base" }), "baseline"],
      `. A line for each round drawn (${runs.map((run) => run.round).join(", ")})`,
      step > 1 && `, in means over ${step} s`,
      ". Warm-up is shaded; ticks under the axis are the starts of checkpoints.",
    ),
    el("div", { class: "charts" }, study.tracks.map((series) => lineChart(series, groups))),
  ];
}

// Intervals along one axis; waits, bytes by layer and time series, for a cell beside its baseline.

const PLOT = { width: 340, height: 150, left: 62, right: 10, top: 10, bottom: 24 };
const MOST_ROWS = 12;
const LEAST_BYTES = 24; // one WAL record's header: less is background activity

// Places are shares of the parent's width, so that a drawing fits a phone and a sheet of paper.
function placed(node, from, to) {
  Object.assign(node.style, { left: `${100 * Math.min(from, to)}%`, width: `${100 * Math.abs(to - from)}%` });
  return node;
}

// A grid with a single row or column has room for its intervals, drawn on a logarithmic scale.
function intervalTable(grid, ids, outcomes, tileOf) {
  const bounded = (outcome) => outcome?.ratio > 0 && outcome.low > 0 && outcome.high > 0;
  const ends = [...outcomes.values()].filter(bounded).flatMap((outcome) => [outcome.low, outcome.high]);
  const [least, most] = [Math.min(1 - study.margin, ...ends), Math.max(1 + study.margin, ...ends)];
  // Better is to the right, as in the scorecard.
  const x = (ratio) => Math.log(grid.good === "lower" ? most / ratio : ratio / least) / (Math.log(most / least) || 1);
  const span = (kind, from, to) => placed(el("i", { class: kind }), x(from), x(to));
  const bar = (outcome) => el(
    "div",
    { class: `range is-${outcome?.verdict}`, "aria-hidden": "true" },
    span("band", 1 - study.margin, 1 + study.margin),
    span("unity", 1, 1),
    bounded(outcome) && [span("whisker", outcome.low, outcome.high), span("dot", outcome.ratio, outcome.ratio)],
  );
  const byPanel = distinct(ids.map((id) => study.cells[id].panel)).length > 1;
  const rows = ids.map((id) => {
    const outcome = outcomes.get(id);
    const drawing = [bar(outcome), el("small", {}, outcome && intervalText(outcome))];
    return [el("th", { scope: "row" }, byPanel ? study.cells[id].panel : sizesOf(id)), tileOf(id), ...(ends.length ? [drawing] : [])];
  });
  const axis = `95% interval; the band is \u00b1${study.marginText}${grid.good ? "; better \u2192" : ""}`;
  return table([byPanel ? "" : "Page / WAL", "", ...(ends.length ? [axis] : [])], rows, "grid intervals");
}

// Of many cells, the baseline and the chosen one's row and column.
function neighbours(grid, chosen) {
  const all = study.situations[grid.situation].cells.filter((id) => !study.cells[id].hole);
  if (all.length <= MOST_ROWS) return all;
  const { panel, wal, data } = study.cells[chosen];
  return all.filter((id) => {
    const cell = study.cells[id];
    return id === grid.baseline || (cell.panel === panel && (cell.wal === wal || cell.data === data));
  });
}

const cellHeading = (id, grid, chosen) =>
  el("th", { scope: "row", class: id === chosen && "chosen" }, study.cells[id].label, id === grid.baseline && " (baseline)");

function waitChart(grid, chosen) {
  const { waits } = study.situations[grid.situation];
  if (!waits || !grid.followed) return [];
  const rows = neighbours(grid, chosen).map((id) => {
    const parts = waits.shares[id]?.map((share, i) => {
      const text = `${Math.round(100 * share)}%`;
      const part = el("span", { class: waits.kinds[i], title: `${waits.names[i]}: ${text}` }, share >= 0.08 && text);
      part.style.width = `${100 * share}%`;
      return part;
    });
    const count = el("small", {}, waits.samples[id]);
    return [cellHeading(id, grid, chosen), parts ? el("div", { class: "sampled" }, el("div", { class: "stack" }, parts), count) : count];
  });
  return [
    el("h3", {}, "Where active backends spent their time"),
    el("p", { class: "legend" }, waits.names.map((name, i) => el("span", { class: waits.kinds[i] }, name))),
    table([], rows, "waits"),
    el("p", { class: "aside" }, waits.note),
  ];
}

function layerChart(grid, chosen) {
  const layers = (study.situations[grid.situation].layers.find(([step]) => step === grid.step)?.[1] ?? []).map((id) => study.grids[id]);
  const columns = layers.map(outcomesOf);
  // Of all the grid's cells, so that choosing another changes no bar's length.
  const most = Math.max(0, ...columns.flatMap((outcomes) => [...outcomes.values()].map((outcome) => outcome.mean ?? 0)));
  if (most < LEAST_BYTES) return [];
  const names = layers.map((g) => g.label.replace(" per transaction", ""));
  const rows = neighbours(grid, chosen).map((id) => [
    cellHeading(id, grid, chosen),
    ...columns.map((outcomes, i) => {
      const outcome = outcomes.get(id);
      const field = (...content) => el("td", { "data-name": names[i] }, content);
      if (outcome?.status !== "ok") return field(el("small", {}, outcome?.status ?? "not measured"));
      const bar = placed(el("i", { class: `bar${id === grid.baseline ? " base" : ""}` }), 0, outcome.mean / most);
      return field(el("span", {}, bytes(outcome.mean)), el("span", { class: "track" }, bar));
    }),
  ]);
  const head = layers.map((g, i) => el("a", { href: gridLink(study.grids.indexOf(g), chosen) }, names[i]));
  return [
    el("h3", {}, `Bytes by layer${layers[0].metric.endsWith("_per_tx") ? ", per transaction" : ""}`),
    el("p", { class: "aside" }, `Means, all on one scale: a full bar is ${bytes(most)}. Each layer has a grid of its own, with verdicts.`),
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

function lineChart([column, heading, unit, least], groups) {
  const format = unit === "bytes" ? bytes : number;
  const title = unit && unit !== "bytes" ? `${heading}, ${unit}` : heading;
  const lines = groups.flatMap(([kind, runs]) => runs.filter((run) => run[column]).map((run) => [kind, run]));
  if (!lines.length) return null;
  const seconds = lines.flatMap(([, run]) => run.span);
  const [first, last] = [Math.min(0, ...seconds), Math.max(1, ...seconds)];
  const peak = Math.max(...lines.flatMap(([, run]) => run[column]));
  if (peak <= 0) return el("figure", {}, el("figcaption", {}, title), el("p", { class: "aside" }, "Zero throughout."));
  const reach = Math.max(peak, least); // so that an idle resource looks idle
  const top = roundUp(reach, format === bytes ? 1024 ** Math.floor(Math.log2(reach) / 10) : 1);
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
      run.checkpoints.map((second) => svg("path", { class: `tick ${kind}`, d: `M${x(second + 0.5)} ${y(0)}v7` })),
    ]),
  ));
}

function seriesCharts({ baseline, followed }, chosen) {
  const { series: runs, noSeries, hole } = study.cells[chosen];
  if (hole) return [];
  if (!followed || !runs.length) {
    const why = followed ? noSeries : "only transactions and COPY are followed second by second";
    return el("p", { class: "aside" }, `No time series: ${why}.`);
  }
  const lacking = baseline !== null && study.cells[baseline].noSeries;
  const compared = baseline !== null && baseline !== chosen && !lacking;
  const groups = [["base", compared ? study.cells[baseline].series : []], ["own", runs]];
  const step = Math.max(...runs.map((run) => run.step));
  const charts = study.tracks.map((series) => lineChart(series, groups));
  const absent = study.tracks.filter((_, i) => !charts[i]).map(([, heading]) => heading);
  return [
    el("h3", {}, "Over time"),
    el(
      "p",
      { class: "aside" },
      el("span", { class: "key own" }), study.cells[chosen].label,
      compared && [el("span", { class: "key base" }), "baseline"],
      `. A line for each round drawn (${runs.map((run) => run.round).join(", ")})`,
      step > 1 && `, in means over ${step} s`,
      ". Ticks under the axis are the starts of checkpoints.",
      runs.some((run) => run.span[0] < 0) && ` ${study.warmUpText}`,
      lacking && ` The baseline has no line: ${lacking}.`,
      absent.length > 0 && ` Not measured: ${absent.join("; ")}.`,
    ),
    el("div", { class: "charts" }, charts),
  ];
}

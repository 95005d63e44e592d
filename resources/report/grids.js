// One grid at a time, and the evidence behind its chosen cell.

const MARKS = { better: "\u2713", worse: "\u2717", equivalent: "=", inconclusive: "?" };
const MEANINGS = {
  baseline: "the baseline",
  better: "better than the baseline",
  worse: "worse than the baseline",
  equivalent: "equivalent: the whole interval lies inside the margin",
  inconclusive: "inconclusive: a difference is neither shown nor ruled out",
};
const OUTCOME_FIELDS = "cell verdict status ratio low high mean stdev n timeouts pairs values warnings".split(" ");

function outcomesOf(grid) {
  const named = grid.outcomes.map((row) => Object.fromEntries(OUTCOME_FIELDS.map((name, i) => [name, row[i]])));
  return new Map(named.map((outcome) => [outcome.cell, outcome]));
}

const gridLink = (grid, cell) => `#grid=${grid}&cell=${cell}`;

// Only a verdict earns a colour: a large ratio with a wide interval stays pale.
function shade(outcome) {
  if (outcome.verdict !== "better" && outcome.verdict !== "worse") return outcome.verdict || "unjudged";
  const size = Math.abs(Math.log(outcome.ratio ?? outcome.low ?? outcome.high));
  return `${outcome.verdict} depth${size > 0.25 ? 3 : size > 0.08 ? 2 : 1}`;
}

function headline(outcome) {
  if (outcome.verdict === "baseline") return "baseline";
  const mark = MARKS[outcome.verdict] ?? "";
  if (outcome.timeouts) return outcome.low === null ? "" : `${mark} \u2265 ${change(outcome.low)}`;
  if (outcome.ratio === null && outcome.high !== null) return `${mark} \u2264 ${change(outcome.high)}`;
  return outcome.ratio === null ? mark : `${mark} ${change(outcome.ratio)}`;
}

function absolute(outcome, unit) {
  if (outcome.timeouts) return outcome.n ? `timeout in ${outcome.timeouts} of ${outcome.n + outcome.timeouts}` : "timeout";
  return outcome.status === "ok" ? quantity(outcome.mean, unit) : outcome.status;
}

const clausesOf = (outcome) => outcome.warnings.map((id) => study.warnings[id][0]);

// What undermines every tile is said once, so that a mark on a tile still stands out.
function sharedDoubts(outcomes) {
  const [first = [], ...rest] = outcomes.filter((outcome) => outcome).map(clausesOf);
  return first.filter((clause) => rest.every((clauses) => clauses.includes(clause)));
}

const sharedCaution = (shared) => shared.length > 0 && el("p", { class: "caution" }, `In every cell: ${shared.join("; ")}.`);

function tile(gridId, cellId, outcome, { chosen, note, shared }) {
  const cell = study.cells[cellId];
  const link = { href: gridLink(gridId, cellId), "aria-current": chosen && "true", title: cell.label };
  if (!outcome) return el("td", { class: "tile hole" }, el("a", link, el("small", {}, cell.hole || "not measured")));
  const kind = outcome.status === "ok" || outcome.timeouts ? shade(outcome) : "hole";
  const own = clausesOf(outcome).filter((clause) => !shared.includes(clause));
  const doubt = own.length > 0 && el("i", { class: "doubt", title: own.join("; ") }, "!");
  const value = el("small", {}, absolute(outcome, study.grids[gridId].unit));
  return el("td", { class: `tile ${kind}` }, el("a", link, el("b", {}, headline(outcome), doubt), value, note));
}

// A grid that spans builds or storages has a query entry for each.
const queryOf = (gridId, cellId) => study.queries.findLastIndex((query) => query.grid === gridId && query.seen[cellId]);

function planNote(gridId, cellId) {
  const plans = study.queries[queryOf(gridId, cellId)]?.seen[cellId];
  return plans && el("small", { class: "plan-ids" }, `plan ${plans.join(", ")}`);
}

function panel(gridId, name, outcomes, chosen, shared) {
  const grid = study.grids[gridId];
  const ids = study.situations[grid.situation].cells.filter((id) => study.cells[id].panel === name);
  const columns = ascending(ids.map((id) => study.cells[id].data));
  const wals = ascending(ids.map((id) => study.cells[id].wal));
  const tileOf = (id) => tile(gridId, id, outcomes.get(id), { chosen: id === chosen, note: planNote(gridId, id), shared });
  const title = name && el("h4", {}, name);
  if (columns.length === 1 || wals.length === 1) {
    return el("div", { class: "panel" }, title, intervalTable(ids, outcomes, tileOf));
  }
  const rows = wals.reverse().map((wal) => [
    el("th", { scope: "row" }, `${wal} kB`),
    ...columns.map((data) => {
      const id = ids.find((i) => study.cells[i].data === data && study.cells[i].wal === wal);
      return id === undefined ? "" : tileOf(id);
    }),
  ]);
  const head = ["WAL \u2193 data \u2192", ...columns.map((size) => `${size} kB`)];
  return el("div", { class: "panel" }, title, table(head, rows, "grid"));
}

// The grid most like `current` among those that pass `test`, so that a choice changes one thing.
function nearest(current, test) {
  const label = (grid) => study.situations[grid.situation].label;
  const score = (grid) =>
    4 * (grid.step === current.step) + 2 * (grid.metric === current.metric) + (label(grid) === label(current));
  const fitting = study.grids.filter(test);
  const sameWork = fitting.some((grid) => grid.step === current.step);
  return study.grids.indexOf(sameWork ? fitting.reduce((a, b) => (score(b) > score(a) ? b : a)) : fitting[0]);
}

function gridChoosers(grid) {
  const workload = (g) => study.situations[g.situation].workload;
  const levels = [
    ["Workload", workload, workload],
    ["Conditions", (g) => g.situation, (g) => study.situations[g.situation].label],
    ["Step", (g) => g.step, (g) => g.stepLabel],
    ["Metric", (g) => g.metric, (g) => g.label],
  ];
  let among = study.grids;
  return levels.map(([name, key, text]) => {
    const here = new Set(among);
    const options = [...new Map(among.map((g) => [key(g), text(g)]))];
    among = among.filter((g) => key(g) === key(grid));
    return chooser(name, options, key(grid), (value) => {
      const id = nearest(grid, (g) => here.has(g) && key(g) === value);
      history.replaceState(null, "", `#grid=${id}`);
      showGrid(id);
    });
  });
}

function verdictLine(outcome, grid) {
  if (outcome.timeouts) {
    const least = outcome.low === null || outcome.verdict === "baseline" ? "" : `: at least ${change(outcome.low)} against the baseline`;
    return `Timed out in ${outcome.timeouts} of ${outcome.timeouts + outcome.n} rounds${least}.`;
  }
  if (outcome.status !== "ok") return `No value: ${outcome.status}.`;
  const spread = outcome.stdev === null ? "" : ` \u00b1 ${quantity(outcome.stdev, grid.unit)} (stdev)`;
  const mean = `Mean ${quantity(outcome.mean, grid.unit)}${spread}`;
  if (outcome.verdict === "baseline") return `${mean}. This is the baseline.`;
  if (outcome.ratio === null && outcome.high !== null) {
    return `${mean}. The baseline timed out: ${change(outcome.high)} or better, ${MEANINGS[outcome.verdict]}.`;
  }
  if (outcome.ratio === null) return `${mean}. It has no ratio to the baseline.`;
  const interval =
    outcome.low === null || outcome.high === null ? "no interval" : `95% interval ${change(outcome.low)} to ${change(outcome.high)}`;
  const meaning = MEANINGS[outcome.verdict] ?? "no verdict, as this metric is neither good nor bad";
  return `${mean}. ${change(outcome.ratio)} (${interval}; paired rounds: ${outcome.pairs}), ${meaning}.`;
}

function trialTable(cell, outcome, base, grid) {
  const text = (entry) => (!entry ? "" : entry[2] ?? quantity(entry[1], grid.unit));
  const paired = base && base !== outcome;
  const rows = outcome.values.map((entry) => {
    const [host, record] = cell.trials[entry[0]] ?? ["", ""];
    const other = paired ? [text(base.values.find(([round]) => round === entry[0]))] : [];
    return [entry[0], text(entry), ...other, host, record && el("code", {}, record)];
  });
  const head = ["Round", "Value", ...(paired ? ["Baseline"] : []), "Host", "Record"];
  const used = head.map((_, column) => rows.some((row) => row[column] !== ""));
  const keep = (row) => row.filter((_, column) => used[column]);
  return table(keep(head), rows.map(keep), "trials");
}

function cellDetail(grid, cellId, outcomes) {
  const cell = study.cells[cellId];
  const outcome = outcomes.get(cellId);
  const queryId = queryOf(study.grids.indexOf(grid), cellId);
  const query = study.queries[queryId];
  const plans = query?.seen[cellId];
  return [
    el("h3", {}, cell.label, cell.regime && el("span", { class: "tag" }, cell.regime)),
    el("p", {}, outcome ? verdictLine(outcome, grid) : `No value: ${cell.hole || "not measured"}.`),
    cell.message && el("p", { class: "caution" }, cell.message),
    outcome?.warnings.map((id) => el("p", { class: "caution" }, study.warnings[id][1])),
    plans && el("p", {}, el("a", { id: "to-plan", href: planLink(queryId, plans.at(-1)) },
      `Ran plan ${plans.join(" and ")}: see the plans of ${query.label} \u2192`)),
    outcome && trialTable(cell, outcome, outcomes.get(grid.baseline), grid),
  ];
}

function showGrid(gridId, chosen) {
  const grid = study.grids[gridId];
  const situation = study.situations[grid.situation];
  const outcomes = outcomesOf(grid);
  const cellId = situation.cells.includes(chosen) ? chosen : grid.notable;
  const panels = distinct(situation.cells.map((id) => study.cells[id].panel));
  show("grid-choosers", gridChoosers(grid));
  show("grid-title", grid.title, el("small", {}, grid.good ? `${grid.good} is better` : "neither direction is better"));
  const shared = sharedDoubts([...outcomes.values()]);
  show("grid-caution", sharedCaution(shared));
  show("grid-panels", panels.map((name) => panel(gridId, name, outcomes, cellId, shared)));
  show("grid-noise", grid.noise);
  show("cell-detail", cellDetail(grid, cellId, outcomes));
  show("layers", layerChart(grid, cellId));
  show("series", seriesCharts(cellId, grid.baseline));
}

// One grid at a time.

const MARKS = { better: "\u2713", worse: "\u2717", equivalent: "=", inconclusive: "?" };
const OPPOSED = "\u00a7"; // a mean and its change point in opposite directions
const OUTCOME_FIELDS = "cell verdict status ratio low high mean stdev n timeouts pairs settled early values warnings".split(" ");

function outcomesOf(grid) {
  const named = grid.outcomes.map((row) => Object.fromEntries(OUTCOME_FIELDS.map((name, i) => [name, row[i]])));
  return new Map(named.map((outcome) => [outcome.cell, outcome]));
}

const holeOf = (cell) => cell.hole || "not measured";
const directionOf = (grid) => (grid.good ? `${grid.good} is better` : "neither direction is better");
const verdictWord = (outcome) => study.verdicts[outcome.verdict] ?? "";

// The answer's intervals are wider than a grid's, and may leave its verdict unproven.
const isOverruled = (grid, cellId) => Boolean(grid.inAnswer[cellId]?.differs);

function answerText(grid, cellId) {
  const wider = grid.inAnswer[cellId];
  return verdictWord(wider) + (intervalText(wider) && ` (${intervalText(wider)})`);
}

function overruledNote(grid, mark) {
  const ids = study.situations[grid.situation].cells.filter((id) => isOverruled(grid, id));
  const verdicts = distinct(ids.map((id) => verdictWord(grid.inAnswer[id])));
  const said = ids.length === 1 ? answerText(grid, ids[0]) : verdicts.join(" or ");
  return ids.length > 0 && `${mark} ${study.overruled.lead} it is ${said}.`;
}

const opposedNotes = (grid, mark) => Object.entries(grid.opposed).map(([id, why]) => `${mark} ${study.cells[id].label}. ${why}`);

// Of many, the rest is said on each cell.
function asides(notes) {
  const shown = notes.length > 4 ? [...notes.slice(0, 3), `${OPPOSED} For the other ${notes.length - 3}, choose the cell.`] : notes;
  return shown.map((note) => el("p", { class: "aside" }, note));
}

// Only a verdict earns a colour: a large ratio with a wide interval stays pale.
function kindOf(outcome) {
  if (!outcome || (outcome.status !== "ok" && !outcome.timeouts)) return "hole";
  if (outcome.verdict !== "better" && outcome.verdict !== "worse") return outcome.verdict || "unjudged";
  const size = Math.abs(Math.log(outcome.ratio ?? outcome.low ?? outcome.high));
  return `${outcome.verdict} depth${size > 0.25 ? 3 : size > 0.08 ? 2 : 1}`;
}

// A timeout on either side leaves only a bound.
function changeText(outcome) {
  if (outcome.verdict === "baseline") return "";
  if (outcome.ratio !== null) return change(outcome.ratio);
  if (outcome.timeouts) return outcome.low === null ? "" : `\u2265${change(outcome.low)}`;
  return outcome.high === null ? "" : `\u2264${change(outcome.high)}`;
}

function intervalText({ verdict, ratio, low, high }) {
  return verdict === "baseline" || [ratio, low, high].includes(null) ? "" : `${change(low)} to ${change(high)}`;
}

function headline(outcome) {
  return outcome.verdict === "baseline" ? "baseline" : `${MARKS[outcome.verdict] ?? ""} ${changeText(outcome)}`.trim();
}

// These two verdicts are spelt out, since a reader who mistakes one for the other is misled.
const spelt = (outcome) => ["equivalent", "inconclusive"].includes(outcome.verdict) && verdictWord(outcome);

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
  if (!outcome) return el("td", { class: "tile hole" }, el("a", link, el("small", {}, holeOf(cell))));
  const own = clausesOf(outcome).filter((clause) => !shared.includes(clause));
  const doubt = own.length > 0 && el("i", { class: "doubt", title: own.join("; ") }, "!");
  const grid = study.grids[gridId];
  const why = grid.opposed[cellId];
  const value = el("small", { title: why }, absolute(outcome, grid.unit), why && ` ${OPPOSED}`);
  const said = spelt(outcome) && el("small", { class: "remark" }, spelt(outcome));
  const early = outcome.early && el("span", { class: "early", title: study.earlyText }, "\u2020");
  const overruled = isOverruled(grid, cellId) && el("span", { title: `In the answer: ${answerText(grid, cellId)}` }, study.overruled.mark);
  return el("td", { class: `tile ${kindOf(outcome)}` }, el("a", link, el("b", {}, headline(outcome), early, overruled, doubt), said, value, note));
}

// A grid that spans builds or storages has a query entry for each.
const queryOf = (gridId, cellId) => study.queries.findLastIndex((query) => query.grid === gridId && query.seen[cellId]);

function planNote(gridId, cellId) {
  const plans = study.queries[queryOf(gridId, cellId)]?.seen[cellId];
  return plans && el("small", { class: "plan-ids" }, `plan ${plans.join(", ")}`);
}

// Each build or storage of a grid: its name and its cells. The baseline's comes first.
function panelsOf(grid) {
  const ids = study.situations[grid.situation].cells;
  const names = distinct([grid.baseline ?? ids[0], ...ids].map((id) => study.cells[id].panel));
  return names.map((name) => [name, ids.filter((id) => study.cells[id].panel === name)]);
}

// Builds or storages that have the same one size are the rows of a single panel.
function shownPanels(grid) {
  const panels = panelsOf(grid);
  const ids = panels.flatMap(([, own]) => own);
  return distinct(ids.map(sizesOf)).length === 1 ? [["", ids]] : panels;
}

const sizesOf = (id) => `${study.cells[id].data} / ${study.cells[id].wal} kB`;

// Data blocks run across and WAL blocks upward.
function layOut(ids) {
  const sizes = (axis) => ascending(ids.map((id) => study.cells[id][axis]));
  const at = (data, wal) => ids.find((id) => study.cells[id].data === data && study.cells[id].wal === wal);
  const columns = sizes("data");
  return { columns, rows: sizes("wal").reverse().map((wal) => [wal, columns.map((data) => at(data, wal))]) };
}

function panel(gridId, [name, ids], outcomes, chosen, shared) {
  const { columns, rows } = layOut(ids);
  const tileOf = (id) =>
    id === undefined ? "" : tile(gridId, id, outcomes.get(id), { chosen: id === chosen, note: planNote(gridId, id), shared });
  const title = name && el("h4", {}, name);
  if (columns.length === 1 || rows.length === 1) {
    return el("div", { class: "panel" }, title, intervalTable(study.grids[gridId], ids, outcomes, tileOf));
  }
  const body = rows.map(([wal, row]) => [el("th", { scope: "row" }, `${wal} kB`), ...row.map(tileOf)]);
  const head = ["WAL\u00a0\u2193 page\u00a0\u2192", ...columns.map((size) => `${size} kB`)];
  return el("div", { class: "panel" }, title, table(head, body, `grid${columns.length > 4 ? " crowded" : ""}`));
}

const conditionsOf = (grid) => new Map(study.situations[grid.situation].conditions);

// The grid most like `current` among those that pass `test`, so that a choice changes one thing.
function nearest(current, test) {
  const wanted = conditionsOf(current);
  const alike = (grid) => [...conditionsOf(grid)].filter(([axis, value]) => wanted.get(axis) === value).length;
  const score = (grid) => 4 * (grid.step === current.step) + 2 * (grid.metric === current.metric) + alike(grid) / (wanted.size + 1);
  const fitting = study.grids.filter(test);
  const sameWork = fitting.some((grid) => grid.step === current.step);
  return study.grids.indexOf(sameWork ? fitting.reduce((a, b) => (score(b) > score(a) ? b : a)) : fitting[0]);
}

function gridChoosers(grid) {
  const workload = (g) => study.situations[g.situation].workload;
  const axes = [...conditionsOf(grid).keys()].map((axis) => {
    const value = (g) => conditionsOf(g).get(axis);
    return [axis, value, value];
  });
  const levels = [
    ["Workload", workload, workload],
    ...axes,
    ["Step", (g) => g.step, (g) => g.stepLabel],
    ["Metric", (g) => g.metric, (g) => g.label],
  ];
  let among = study.grids;
  return levels.map(([name, key, text]) => {
    const here = new Set(among);
    const options = [...new Map(among.map((g) => [key(g), text(g)]))];
    among = among.filter((g) => key(g) === key(grid));
    if (name === "Step" && options.length === 1 && !grid.step) return null;
    return chooser(name, options, key(grid), (value) => {
      const id = nearest(grid, (g) => here.has(g) && key(g) === value);
      const cell = study.situations[study.grids[id].situation].cells.find((each) => study.cells[each].key === study.cells[drawn.cell]?.key);
      go({ grid: id, cell, at: "grids" }, { scroll: false });
    });
  });
}

function showGrid(gridId, chosen) {
  const grid = study.grids[gridId];
  const situation = study.situations[grid.situation];
  const outcomes = outcomesOf(grid);
  const cellId = situation.cells.includes(chosen) ? chosen : grid.notable;
  show("grid-choosers", gridChoosers(grid));
  show("grid-title", grid.title, el("small", {}, directionOf(grid)));
  const shared = sharedDoubts([...outcomes.values()]);
  show("grid-caution", sharedCaution(shared));
  show("grid-panels", shownPanels(grid).map((each) => panel(gridId, each, outcomes, cellId, shared)));
  const overruled = overruledNote(grid, study.overruled.mark);
  show("grid-notes", overruled && el("p", { class: "caution" }, overruled), asides(opposedNotes(grid, OPPOSED)));
  show("grid-exports", exportButtons(grid));
  show("grid-text");
  show("grid-noise", `${grid.conditions} ${grid.noise}`);
  show("cell-detail", cellDetail(grid, cellId, outcomes));
  show("waits", waitChart(grid, cellId));
  show("layers", layerChart(grid, cellId));
  show("series", seriesCharts(grid, cellId));
}

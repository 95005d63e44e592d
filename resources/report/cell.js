// The evidence behind a grid's chosen cell.

function meaningOf(verdict) {
  const meanings = {
    better: "better than the baseline",
    worse: "worse than the baseline",
    equivalent: `within ${study.marginText}: it is shown to differ by less than that`,
    inconclusive: "not known: a difference is neither shown nor ruled out",
  };
  return meanings[verdict] ?? "no verdict, as this metric is neither good nor bad";
}

function verdictLine(outcome, grid) {
  if (outcome.timeouts) {
    const bound = changeText(outcome) && `: at least ${change(outcome.low)} against the baseline`;
    return `Timed out in ${outcome.timeouts} of ${outcome.timeouts + outcome.n} rounds${bound}.`;
  }
  if (outcome.status !== "ok") return `No value: ${outcome.status}.`;
  const spread = outcome.stdev === null ? "" : ` \u00b1 ${quantity(outcome.stdev, grid.unit)} (stdev)`;
  const mean = `Mean ${quantity(outcome.mean, grid.unit)}${spread}`;
  if (outcome.verdict === "baseline") return `${mean}. This is the baseline.`;
  if (outcome.ratio === null && outcome.high !== null) {
    return `${mean}. The baseline timed out: ${change(outcome.high)} or better, ${meaningOf(outcome.verdict)}.`;
  }
  if (outcome.ratio === null) return `${mean}. It has no ratio to the baseline.`;
  const interval = intervalText(outcome) ? `95% interval ${intervalText(outcome)}` : "no interval";
  return `${mean}. ${change(outcome.ratio)} (${interval}; paired rounds: ${outcome.pairs}), ${meaningOf(outcome.verdict)}.`;
}

// A value is paired with the baseline's of the same block: round, host and sitting.
function trialTable(cell, outcome, base, grid) {
  const text = (value) => (typeof value === "string" ? value : quantity(value, grid.unit));
  const paired = base && base !== outcome;
  const rows = outcome.values.map(([block, value]) => {
    const [round, host, sitting] = study.blocks[block];
    const other = paired && base.values.find(([each]) => each === block);
    const record = cell.records[block];
    return [round, text(value), !paired ? "" : other ? text(other[1]) : "no pair", host, sitting, record ? el("code", {}, record) : ""];
  });
  const head = ["Round", "Value", "Baseline", "Host", "Side-by-side run", "Record"];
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
    el("p", {}, outcome ? verdictLine(outcome, grid) : `No value: ${holeOf(cell)}.`, outcome?.early && ` ${study.earlyText}`),
    isOverruled(grid, cellId) && el("p", { class: "caution" }, `${study.overruled.lead} it is ${answerText(grid, cellId)}.`),
    [grid.opposed[cellId], grid.explanations[cellId], cell.size].map((text) => text && el("p", { class: "why" }, text)),
    cell.message && el("p", { class: "caution" }, cell.message),
    outcome?.warnings.length > 0 &&
      el("div", { class: "caution" }, el("ul", {}, outcome.warnings.map((id) => el("li", {}, prose(study.warnings[id][1]))))),
    plans && el("p", {}, el("a", { id: "to-plan", href: planLink(queryId, plans.at(-1)) },
      `Ran plan ${plans.join(" and ")}: see the plans of ${query.label} \u2192`)),
    outcome && trialTable(cell, outcome, outcomes.get(grid.baseline), grid),
  ];
}

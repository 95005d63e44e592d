// All queries against the data block size, and one query's plans beside the baseline's.

function overviewRow(queryId, overview, chosen, shared) {
  const query = study.queries[queryId];
  const grid = study.grids[query.grid];
  const outcomes = outcomesOf(grid);
  const tiles = overview.cells.map((cellId) => {
    const plans = query.seen[cellId];
    const changed = plans?.some((id) => id !== query.usual);
    const note = changed && el("small", { class: "plan-ids changed" }, `plan ${plans.join(", ")}`);
    const shown = tile(query.grid, cellId, outcomes.get(cellId), { note, shared });
    if (changed) shown.firstChild.href = planLink(queryId, plans.findLast((id) => id !== query.usual));
    return shown;
  });
  const name = el("a", { href: planLink(queryId), "aria-current": queryId === chosen && "true" }, query.label);
  const facts = [
    query.trend && el("span", { class: "tag" }, query.trend),
    query.lost && `loses ${query.lost}`,
    query.gained && `gains ${query.gained}`,
    query.cause && `plans differ by ${query.cause}`,
  ];
  return [el("th", { scope: "row" }, name), ...tiles, el("td", { class: "about" }, facts.filter(Boolean).map((fact) => el("span", {}, fact)))];
}

function showOverview(overviewId, chosen) {
  const overview = study.overviews[overviewId];
  const options = study.overviews.map((each, id) => [id, each.label]);
  const cells = overview.cells.map((id) => study.cells[id]);
  const varies = (field) => distinct(cells.map((cell) => cell[field])).length > 1;
  const sizes = cells.map((cell) => [varies("panel") && cell.panel, (varies("data") || !varies("panel")) && `${cell.data} kB`].filter(Boolean).join(", "));
  const shared = sharedDoubts(
    overview.queries.flatMap((id) => {
      const outcomes = outcomesOf(study.grids[study.queries[id].grid]);
      return overview.cells.map((cellId) => outcomes.get(cellId));
    }),
  );
  const opposed = overview.queries.flatMap((id) => {
    const { grid, label } = study.queries[id];
    const whys = overview.cells.map((cellId, i) => [sizes[i], study.grids[grid].opposed[cellId]]);
    return whys.filter(([, why]) => why).map(([size, why]) => `${OPPOSED} ${label}, ${size}. ${why}`);
  });
  const choose = (id) => go({ query: study.overviews[id].queries[0], plan: undefined, at: "plans" }, { scroll: false });
  show("plan-choosers", chooser("Queries of", options, overviewId, choose));
  byId("plan-overview").style.setProperty("--sizes", sizes.length);
  show(
    "plan-overview",
    el("h3", { class: "on-paper" }, overview.label),
    el("p", {}, overview.note),
    sharedCaution(shared),
    table(
      ["Query", ...sizes, overview.classed ? "With larger pages" : ""],
      overview.queries.map((id) => overviewRow(id, overview, chosen, shared)),
      `grid overview${sizes.length > 4 ? " crowded" : ""}`,
    ),
    asides(opposed),
  );
}

function tree(plan, marked, kind) {
  const nodes = plan.nodes.map(([depth, label, ...details], position) => {
    const differs = marked.includes(position);
    const item = el(
      "li",
      { class: differs && `differs ${kind}` },
      el("span", { class: "sign" }, differs && (kind === "removed" ? "\u2212" : "+")),
      el("span", { class: "node" }, label, details.map((text) => el("small", {}, text))),
    );
    item.style.setProperty("--depth", depth);
    return item;
  });
  const title = `Plan ${plan.id}${kind === "removed" ? ", the baseline's" : ""}`;
  return el("div", { class: "tree" }, el("h4", {}, title, el("small", {}, plan.source)), el("ol", {}, nodes));
}

function planComparison(usual, plan) {
  const other = plan !== usual;
  const where = el("p", {}, el("b", {}, `Plan ${plan.id}`), ` ran with ${plan.where}.`);
  if (!plan.nodes) return [where, el("p", { class: "aside" }, plan.absent)];
  return [
    where,
    el("ul", { class: "changes" }, plan.changes.map((text) => el("li", {}, text))),
    el(
      "div",
      { class: "trees" },
      usual?.nodes && tree(usual, plan.removed, "removed"),
      other && tree(plan, plan.added, "added"),
    ),
  ];
}

function showQuery(queryId, planId) {
  const query = study.queries[queryId];
  const usual = query.plans.find((plan) => plan.id === query.usual);
  const plan =
    query.plans.find((each) => each.id === planId) ?? query.plans.find((each) => each.id === query.notable);
  const tabs = query.plans.map((each) =>
    el("a", { href: planLink(queryId, each.id), "aria-current": each === plan && "true" }, `Plan ${each.id}`),
  );
  showOverview(query.overview, queryId);
  show(
    "plan-detail",
    el("h3", {}, query.label),
    el("p", {}, query.story, " ", el("a", { href: gridLink(query.grid) }, "Its whole grid \u2192")),
    tabs.length > 1 && el("div", { class: "tabs" }, tabs),
    plan && planComparison(usual, plan),
    query.buffers.length > 0 && [
      el("h4", {}, "Buffers, in bytes", el("small", {}, "one EXPLAIN (ANALYZE, BUFFERS) each, outside the timed runs")),
      table(["Page", "Plan", "Found in shared buffers", "Read into them", "Temporary files written"], query.buffers, "buffers"),
    ],
    query.sql && el("details", {}, el("summary", {}, "SQL"), el("pre", {}, query.sql)),
  );
}

// The address holds the whole view: a grid and its cell, a query and its plan, a statement, and the
// part of the page that is in sight. It names things by what they are, so that it outlives a redrawn page.

const nameOf = (thing) => thing && decodeURIComponent(thing.key);

// The page's own HTML links by number.
function numberOf(name, things, among = things.keys()) {
  if (name === null) return undefined;
  return [...among].find((id) => nameOf(things[id]) === name || String(id) === name) ?? -1;
}

const usualPlace = ({ grid, query }) => (grid !== undefined ? "grids" : query !== undefined ? "plan-detail" : "statement-detail");

// Numbers for what an address names: undefined where it is silent, -1 for what is not here.
function viewOf(hash) {
  if (!hash.includes("=")) return hash.length > 1 ? { at: hash.slice(1) } : {};
  const address = new URLSearchParams(hash.slice(1));
  const view = {};
  if (address.has("grid")) {
    view.grid = numberOf(address.get("grid"), study.grids);
    view.cell = numberOf(address.get("cell"), study.cells, study.situations[study.grids[view.grid]?.situation]?.cells ?? []);
  }
  if (address.has("query")) {
    view.query = numberOf(address.get("query"), study.queries);
    view.plan = address.has("plan") ? Number(address.get("plan")) : undefined;
    if (address.has("plan") && !study.queries[view.query]?.plans.some((plan) => plan.id === view.plan)) view.plan = -1;
  }
  if (address.has("statements")) {
    view.statements = numberOf(address.get("statements"), study.statementTables);
    const among = study.statementTables[view.statements]?.rows.map(([id]) => id) ?? [];
    view.statement = numberOf(address.get("statement"), study.statements, among);
  }
  view.at = address.get("at") ?? usualPlace(view);
  return view;
}

function addressOf({ grid, cell, query, plan, statements, statement, at }) {
  const parts = {
    grid: study.grids[grid]?.key,
    cell: study.cells[cell]?.key,
    query: study.queries[query]?.key,
    plan: plan > 0 ? plan : undefined,
    statements: study.statementTables[statements]?.key,
    statement: study.statements[statement]?.key,
  };
  const named = Object.entries(parts).filter(([, value]) => value !== undefined);
  if (!named.length) return `#${at}`;
  if (at && at !== usualPlace(parts)) named.push(["at", at]);
  return `#${named.map((pair) => pair.join("=")).join("&")}`;
}

const gridLink = (grid, cell) => addressOf({ grid, cell });
const planLink = (query, plan) => addressOf({ query, plan });

function bringIntoView(id) {
  const part = byId(id);
  if (!part) return;
  const { top } = part.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 3) part.scrollIntoView();
}

// The next Tab then goes on from where a link led, and a screen reader reads from there.
function visit(id) {
  bringIntoView(id);
  const part = byId(id);
  part?.setAttribute("tabindex", "-1");
  part?.focus({ preventScroll: true });
}

let drawn = null;

function draw(view) {
  const changed = (...names) => !drawn || names.some((name) => drawn[name] !== view[name]);
  if (study.grids.length && changed("grid", "cell")) showGrid(study.grids[view.grid] ? view.grid : study.opening, view.cell);
  if (study.queries.length && changed("query", "plan")) {
    showQuery(study.queries[view.query] ? view.query : study.overviews[0].queries[0], view.plan);
  }
  if (study.statementTables.length && changed("statements", "statement")) {
    showStatements(study.statementTables[view.statements] ? view.statements : 0, view.statement);
  }
  byId(view.at)?.querySelector(":scope > details.fold")?.setAttribute("open", "");
  byId("lost").hidden = !Object.values(view).includes(-1);
  drawn = view;
}

// A step that changes part of the view, and that Back undoes.
function go(change, { scroll = true } = {}) {
  const address = addressOf({ ...viewOf(location.hash), ...change });
  if (address !== location.hash) history.pushState("visited", "", address);
  draw(viewOf(address));
  if (scroll) visit(change.at);
}

// On Back, the browser puts the page where the reader had it. On a reload, not every browser does.
function follow() {
  const view = viewOf(location.hash);
  const returning = drawn && history.state;
  draw(view);
  if (!returning) visit(byId("lost").hidden ? view.at : "lost");
  history.replaceState("visited", "");
}

function onClick(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const change = viewOf(link.hash);
  // Choosing another cell must not move the grid from under the pointer.
  const within = link.closest("#grid-panels, .tabs");
  go(change, { scroll: !within });
  if (within) document.querySelector(`${within.id ? "#grid-panels" : ".tabs"} [aria-current]`)?.focus({ preventScroll: true });
}

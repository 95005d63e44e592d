// A variant's statements beside the baseline's, in a table that sorts, and one statement's plans.

const STATEMENT_FIELDS = "id verdict replanned calls share ms misses wal baseMs baseMisses baseWal ratio low high".split(" ");
const FIRST_STATEMENTS = 12; // and all that differ

// The time that a statement adds to that of all, at this variant's calls.
const timeAdded = (row) => (row.ratio === null ? null : row.share * (1 - 1 / row.ratio));
const isOpposed = (row) => row.ratio !== null && row.baseMs !== null && (row.ms - row.baseMs) * (row.ratio - 1) < 0;
const beside = (own, base, write) => [write(own), base !== null && el("small", {}, write(base))];

// Heading, the value to sort by, and the field.
const STATEMENT_COLUMNS = [
  ["Calls a trial", (row) => row.calls, (row) => number(row.calls)],
  ["Share of time", (row) => row.share, (row) => `${(100 * row.share).toFixed(1)}%`],
  ["Time a call", (row) => row.ms, (row) => beside(row.ms, row.baseMs, (ms) => quantity(ms, "ms"))],
  ["Change", (row) => row.ratio, statementChange],
  ["Time added", timeAdded, (row) => (row.ratio === null ? "" : change(1 + timeAdded(row)))],
  ["Buffer misses", (row) => row.misses, (row) => beside(row.misses, row.baseMisses, (count) => number(count))],
  ["WAL", (row) => row.wal, (row) => beside(row.wal, row.baseWal, bytes)],
];
const statementOrder = { column: 1, descending: true, all: false };

function statementChange(row) {
  if (row.ratio === null) return "";
  const interval = row.low < 0.1 && row.high > 10 ? "very wide" : intervalText(row);
  return el("td", { class: kindOf({ ...row, status: "ok" }), title: verdictWord(row) }, headline(row), isOpposed(row) && ` ${OPPOSED}`, spelt(row) && el("small", {}, spelt(row)), el("small", {}, interval));
}

function sortedStatements(rows) {
  const { column, descending } = statementOrder;
  const value = column < 0 ? (row) => study.statements[row.id].text : STATEMENT_COLUMNS[column][1];
  const lacking = (row) => value(row) === null;
  const rank = (a, b) => (value(a) > value(b)) - (value(a) < value(b));
  return rows.toSorted((a, b) => lacking(a) - lacking(b) || (descending ? rank(b, a) : rank(a, b)));
}

function statementTable(tableId, rows, chosen) {
  const redraw = () => showStatements(tableId, chosen);
  const heading = (text, column) => {
    const button = el("button", { type: "button" }, text);
    button.addEventListener("click", () => {
      const again = statementOrder.column === column;
      Object.assign(statementOrder, { column, descending: again ? !statementOrder.descending : column >= 0 });
      redraw();
      document.querySelector("#statement-table [aria-sort] button").focus();
    });
    return button;
  };
  const shown = statementOrder.all ? rows : rows.filter((row, place) => place < FIRST_STATEMENTS || row.id === chosen || ["better", "worse"].includes(row.verdict));
  const body = shown.map((row) => {
    const link = { href: addressOf({ statements: tableId, statement: row.id }), "aria-current": row.id === chosen && "true" };
    const name = [el("a", link, el("code", {}, study.statements[row.id].short)), row.replanned > 0 && el("span", { class: "tag" }, "another plan")];
    return [el("th", { scope: "row" }, name), ...STATEMENT_COLUMNS.map(([, , field]) => field(row))];
  });
  const headings = ["Statement", ...STATEMENT_COLUMNS.map(([text]) => text)];
  const drawn = table(headings.map((text, place) => heading(text, place - 1)), body, "statements");
  drawn.querySelectorAll("thead th")[statementOrder.column + 1].setAttribute("aria-sort", statementOrder.descending ? "descending" : "ascending");
  drawn.querySelectorAll("td").forEach((field) => (field.dataset.name = headings[field.cellIndex]));
  const more = el("button", { type: "button" }, `Show all ${number(rows.length)}`);
  more.addEventListener("click", () => {
    statementOrder.all = true;
    redraw();
    const firstNew = rows.findIndex((row) => !shown.includes(row));
    document.querySelectorAll("#statement-table tbody a")[firstNew].focus();
  });
  const why = `${OPPOSED} Time and change point in opposite directions: the times are of all calls, and the change is taken round by round.`;
  return [drawn, asides(shown.some(isOpposed) ? [why] : []), shown.length < rows.length && el("p", {}, more)];
}

function showStatements(tableId, statementId) {
  const named = study.statementTables[tableId].rows.map((row) => Object.fromEntries(STATEMENT_FIELDS.map((name, i) => [name, row[i]])));
  const rows = sortedStatements(named);
  const { id } = rows.find((row) => row.id === statementId) ?? rows[0];
  const { text, plans } = study.statements[id];
  const usual = plans.find((plan) => plan.id === 1);
  const others = plans.filter((plan) => plan !== usual);
  const options = study.statementTables.map((each, number) => [number, each.label]);
  const choose = (statements) => go({ statements, statement: undefined, at: "statements" }, { scroll: false });
  show("statement-choosers", chooser("Statements of", options, tableId, choose));
  show("statement-table", el("h3", { class: "on-paper" }, study.statementTables[tableId].label), statementTable(tableId, rows, id));
  show(
    "statement-detail",
    el("h3", {}, "Statement and plans", el("small", {}, study.statements[id].key)),
    el("pre", {}, text),
    plans.length === 0 && el("p", { class: "aside" }, "No plan was recorded. A commit and most utility statements have none."),
    usual && planComparison(usual, usual).slice(0, others.length && usual.nodes ? 1 : undefined),
    others.map((plan) => planComparison(usual, plan)),
  );
}

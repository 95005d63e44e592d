// A grid to take away: as CSV, as text for a mail, and as an image.

const MAIL_WIDTH = 72;
const CSV_FIELDS = {
  n: "n", mean: "mean", stdev: "stdev", ratio: "ratio", ratio_low: "low", ratio_high: "high",
  verdict: "verdict", status: "status", timeouts: "timeouts", pairs: "pairs", settled: "settled",
};
const ANSWER_FIELDS = { answer_ratio_low: "low", answer_ratio_high: "high", answer_verdict: "verdict" };

// As in tables/, text that a spreadsheet would run gets a leading apostrophe.
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^'*(?:[=+@\t\r]|-(?![\d.]+$))/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function gridCsv(grid) {
  const outcomes = outcomesOf(grid);
  const rows = study.situations[grid.situation].cells.map((id) => {
    const cell = study.cells[id];
    const outcome = outcomes.get(id) ?? { status: holeOf(cell) };
    const columns = cell.columns.map((value, i) => (study.columns[i] === "step" ? grid.step : value));
    const inAnswer = Object.values(ANSWER_FIELDS).map((field) => grid.inAnswer[id]?.[field]);
    return [...columns, grid.metric, ...Object.values(CSV_FIELDS).map((field) => outcome[field]), ...inAnswer];
  });
  const head = [...study.columns, "metric", ...Object.keys(CSV_FIELDS), ...Object.keys(ANSWER_FIELDS)];
  return [head, ...rows].map((row) => `${row.map(csvField).join(",")}\n`).join("");
}

// Break text at spaces, and inside a word only if that alone does not fit.
function wrapped(text, fits) {
  const lines = [];
  for (const word of text.split(/[\s\p{Cc}]+/u).filter(Boolean)) {
    if (lines.length && fits(`${lines.at(-1)} ${word}`)) {
      lines.push(`${lines.pop()} ${word}`);
      continue;
    }
    lines.push("");
    for (const character of word) lines.push(fits(lines.at(-1) + character) ? lines.pop() + character : character);
  }
  return lines;
}

const headingOf = (grid) => `${grid.title} (${directionOf(grid)})`;

// What has to be said beside a grid that is shown without its page.
function footnotes(grid, [earlyMark, overruledMark, opposedMark]) {
  const outcomes = [...outcomesOf(grid).values()];
  const doubts = distinct(outcomes.flatMap(clausesOf));
  const has = (verdict) => outcomes.some((outcome) => outcome.verdict === verdict);
  return [
    grid.conditions,
    "Changes are against the baseline; their 95% intervals hold for this whole grid at once.",
    overruledNote(grid, overruledMark),
    has("equivalent") && `Within ${study.marginText}: shown to differ by less than that.`,
    has("inconclusive") && "Not known: the data cannot tell, which is not the same as no difference.",
    outcomes.some((outcome) => outcome.early) && `${earlyMark} ${study.earlyText}`,
    ...opposedNotes(grid, opposedMark),
    grid.noise,
    doubts.length > 0 && `Caution: ${doubts.join("; ")}.`,
    ...study.notes,
  ].filter(Boolean).join(" ");
}

function gridText(grid) {
  const outcomes = outcomesOf(grid);
  const paragraph = (text) => wrapped(text, (line) => line.length <= MAIL_WIDTH);
  const lines = paragraph(headingOf(grid));
  for (const [name, ids] of panelsOf(grid)) {
    const rows = ids.map((id) => {
      const [cell, outcome] = [study.cells[id], outcomes.get(id)];
      const sizes = `${cell.data}/${cell.wal}`;
      if (!outcome) return [sizes, "", holeOf(cell), "", "", ""];
      const verdict = outcome.verdict === "baseline" ? "baseline" : verdictWord(outcome) + (isOverruled(grid, id) ? "*" : "");
      const range = intervalText(outcome).replaceAll("%", "").replace(" to ", "..");
      const mean = (grid.opposed[id] ? "#" : "") + absolute(outcome, grid.unit);
      return [sizes, `${outcome.n}${outcome.early ? "e" : ""}`, mean, changeText(outcome), range, verdict];
    });
    rows.unshift(["kB", "n", "mean", "change", "interval, %", ""]);
    const widths = rows[0].map((_, i) => Math.max(...rows.map((row) => row[i].length)));
    const padded = rows.map((row) => row.map((text, i) => (i % 5 ? text.padStart(widths[i]) : text.padEnd(widths[i]))));
    const gap = padded[0].join("  ").length <= MAIL_WIDTH ? "  " : " ";
    lines.push("", ...paragraph(name && `${name}:`), ...padded.map((row) => row.join(gap).trimEnd()));
  }
  lines.push("", ...paragraph(`Rows are page/WAL page sizes, and n counts rounds. ${footnotes(grid, ["(e)", "*", "#"])}`));
  const ascii = { "\u2212": "-", "\u2265": ">", "\u2264": "<" };
  return `${lines.join("\n").replace(/[\u2212\u2265\u2264]/g, (sign) => ascii[sign])}\n`;
}

// A tile's colours in the light theme, whichever theme the page is in.
function lightColours(kind) {
  const probe = el("div", { class: "light" }, el("div", { class: kind }));
  document.body.append(probe);
  const { color, backgroundColor } = getComputedStyle(probe.firstChild);
  probe.remove();
  return { ink: color, fill: backgroundColor };
}

function paintTile(pen, [x, y, width, height], kind, lines) {
  const { ink, fill } = lightColours(kind);
  pen.save();
  pen.beginPath();
  pen.rect(x, y, width, height);
  pen.clip();
  pen.fillStyle = fill;
  pen.fill();
  pen.strokeStyle = "#e3e6eb";
  for (let from = -height; kind === "inconclusive" && from < width; from += 9) {
    pen.stroke(new Path2D(`M${x + from} ${y + height}l${height} ${-height}`));
  }
  pen.strokeStyle = ink;
  pen.setLineDash(kind === "baseline" ? [] : [4, 3]);
  if (["baseline", "inconclusive", "hole"].includes(kind)) pen.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
  pen.fillStyle = ink;
  lines.forEach((line, i) => {
    pen.font = i ? "12px sans-serif" : "bold 15px sans-serif";
    pen.fillText(line, x + width / 2, y + height / 2 + 17 * (i - (lines.length - 1) / 2), width - 8);
  });
  pen.restore();
}

function gridImage(grid) {
  const [edge, indent, across, down] = [20, 90, 150, 80];
  const outcomes = outcomesOf(grid);
  const panels = panelsOf(grid).map(([name, ids]) => ({ name, ...layOut(ids) }));
  const width = 2 * edge + Math.max(620, ...panels.map(({ columns }) => indent + across * columns.length));
  const canvas = document.createElement("canvas");
  const pen = canvas.getContext("2d");
  const paint = () => {
    let y = edge;
    const write = (text, size, weight = "") => {
      Object.assign(pen, { font: `${weight} ${size}px sans-serif`, fillStyle: "#1c2430", textAlign: "left", textBaseline: "middle" });
      for (const line of wrapped(text, (each) => pen.measureText(each).width <= width - 2 * edge)) {
        pen.fillText(line, edge, y + 0.7 * size);
        y += 1.4 * size;
      }
    };
    write(headingOf(grid), 17, "bold");
    for (const { name, columns, rows } of panels) {
      y += 10;
      write(name, 14, "bold");
      Object.assign(pen, { font: "13px sans-serif", textAlign: "center" });
      columns.forEach((size, i) => pen.fillText(`${size} kB pages`, edge + indent + across * (i + 0.5), y + 10));
      y += 22;
      for (const [wal, ids] of rows) {
        pen.fillText(`WAL ${wal} kB`, edge + indent / 2 - 4, y + down / 2);
        ids.forEach((id, i) => {
          if (id === undefined) return;
          const outcome = outcomes.get(id);
          const marks = (outcome?.early ? "\u2020" : "") + (isOverruled(grid, id) ? study.overruled.mark : "");
          const lines = outcome
            ? [headline(outcome) + marks, intervalText(outcome), absolute(outcome, grid.unit) + (grid.opposed[id] ? ` ${OPPOSED}` : ""), spelt(outcome)]
            : [holeOf(study.cells[id])];
          paintTile(pen, [edge + indent + across * i, y, across - 3, down - 3], kindOf(outcome), lines.filter(Boolean));
        });
        y += down;
      }
    }
    y += 10;
    write(footnotes(grid, ["\u2020", study.overruled.mark, OPPOSED]), 12);
    return Math.ceil(y + edge);
  };
  const height = paint(); // once to learn the size
  Object.assign(canvas, { width: 2 * width, height: 2 * height });
  pen.scale(2, 2);
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, width, height);
  paint();
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function save(grid, suffix, blob) {
  const name = nameOf(grid).replace(/[^\w.]+/g, "-").replace(/^[-.]+/, "").slice(0, 100);
  const address = URL.createObjectURL(blob);
  el("a", { href: address, download: `${name}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

// The text is shown and selected as well, since a browser may refuse its clipboard.
function copyText(grid) {
  const text = el("pre", {}, gridText(grid));
  const status = el("p", { class: "aside", role: "status" }, "Selected, for you to copy.");
  show("grid-text", status, text);
  getSelection().selectAllChildren(text);
  navigator.clipboard?.writeText(text.textContent).then(() => status.replaceChildren("Copied."), () => {});
}

function exportButtons(grid) {
  const actions = {
    CSV: () => save(grid, "csv", new Blob([gridCsv(grid)], { type: "text/csv" })),
    "Text for a mail": () => copyText(grid),
    Image: async () => save(grid, "png", await gridImage(grid)),
  };
  return Object.entries(actions).map(([name, action]) =>
    Object.assign(el("button", { type: "button" }, name), { onclick: action }),
  );
}

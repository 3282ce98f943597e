// The list of a table's rows. Of a long one: its start, the rows that never decide, and the one in play.
if (data.table) {
  const LISTED = 40;
  const [body, more] = ["tbody", "button"].map((tag) => byId("rows").querySelector(tag));
  const idle = new Set(ROWS.filter((row) => row.idle).slice(0, LISTED));
  let [most, turns] = [LISTED, []];
  const lineOf = (row) => {
    const line = document.createElement("tr");
    add(line, "th", { scope: "row", textContent: data.table.files[1] ? placeOf(row) : row.line });
    const when = add(line, "td", { textContent: row.when.map((n) => data.table.conditions[n].text).join(", ") || "any state" });
    if (row.idle) add(when, "small", { className: "warn", textContent: `Never decides: ${row.idle}.` });
    add(line, "td", { textContent: row.then });
    const part = row.states / (data.states || 1);
    add(line, "td", { textContent: row.idle ? "none" : part < 0.001 ? "<0.1%" : `${(100 * part).toFixed(1)}%` });
    return line;
  };
  const list = () => {
    const rows = ROWS.filter((row, n) => n < most || idle.has(row) || turns.includes(row));
    body.replaceChildren(...rows.map((row) => Object.assign((row.element ??= lineOf(row)), { ariaCurrent: turns.includes(row) })));
    more.hidden = rows.length === ROWS.length;
  };
  more.onclick = () => list((most = Infinity));
  rowWatchers.push((now) => now.some((row, n) => row !== turns[n] || !body.firstChild) && list((turns = now)));
}

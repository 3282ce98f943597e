// Cells and findings load their state. The whole table is one stop for the keyboard.
const triers = [...document.querySelectorAll("[data-state]")].map((button) => {
  const own = readState(button.dataset.state);
  button.onclick = () => load(own);
  return { button, own };
});

// An expectation's buttons also point out where it applies.
function pointOut(expectation, example) {
  pointedOut = expectation;
  for (const button of document.querySelectorAll("#expectations .toggle")) {
    button.ariaPressed = data.expectations[button.dataset.expectation] === expectation;
  }
  for (const cell of cells) cell.classList.toggle("elsewhere", Boolean(expectation) && !expectation.applies(readState(cell.dataset.state)));
  byId("pointed-out").hidden = !expectation;
  if (!expectation) return update();
  byId("pointed-out").firstChild.textContent = `${expectation.title}. States where that does not apply are faded.`;
  map?.turnTo(expectation.reads);
  load(readState(example));
  byId("policy").scrollIntoView({ block: "nearest" });
}

for (const button of document.querySelectorAll("[data-expectation]")) {
  button.onclick = () => pointOut(button.ariaPressed === "true" ? null : data.expectations[button.dataset.expectation], button.closest("li").dataset.example);
}
byId("pointed-out")?.lastChild.addEventListener("click", () => pointOut(null));

// [row][column], with null where `valid_when` leaves a hole.
const grid = [...document.querySelectorAll(".policy tbody tr")].map((row) =>
  [...row.querySelectorAll("td")].map((place) => place.firstElementChild));
const cells = grid.flat().filter(Boolean);

// Several outputs in one small cell are hard to read, so a mixed brain's cells show one at a time.
const painted = byId("painted");
function paintCells() {
  const shown = painted?.value in RESULTS ? [RESULTS[painted.value]] : RESULTS;
  for (const cell of cells) cell.style.setProperty("--paint", paintOf(decide(readState(cell.dataset.state)), shown));
}
painted?.addEventListener("change", paintCells);
paintCells();

watchers.push(() => {
  for (const { button, own } of triers) {
    button.ariaCurrent = own.every((value, place) => same(value, state[place]));
  }
  const stop = cells.find((cell) => cell.ariaCurrent === "true") ?? cells[0];
  for (const cell of cells) cell.tabIndex = cell === stop ? 0 : -1;
});

document.querySelector(".policy")?.addEventListener("keydown", (event) => {
  const row = grid.find((each) => each.includes(event.target));
  const column = grid.map((each) => each[row.indexOf(event.target)]);
  const beside = (line, step) => line.filter(Boolean)[line.filter(Boolean).indexOf(event.target) + step];
  const moves = {
    ArrowLeft: beside(row, -1), ArrowRight: beside(row, 1), ArrowUp: beside(column, -1), ArrowDown: beside(column, 1),
    Home: row.find(Boolean), End: row.findLast(Boolean),
  };
  if (!(event.key in moves) || event.altKey) return;
  event.preventDefault();
  moves[event.key]?.focus();
  moves[event.key]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  moves[event.key]?.click();
  // Where the names do not stay in view, the first cell of a row brings them back.
  if (document.activeElement === moves.Home) event.currentTarget.parentNode.scrollLeft = 0;
});

// The rows' names stay in view while the table scrolls sideways, if they leave room for cells.
function pinNames() {
  const table = document.querySelector(".policy");
  table.classList.remove("pinned");
  const left = (element) => element.getBoundingClientRect().left - table.getBoundingClientRect().left;
  const [scroller, width] = [table.parentNode, left(table.querySelector("tbody td"))];
  const isPinned = table.offsetWidth > scroller.clientWidth && width < 0.7 * scroller.clientWidth;
  const names = [...table.querySelectorAll("tbody th, th.name")];
  names.map(left).forEach((at, n) => (names[n].style.left = `${at - 4}px`));
  table.classList.toggle("pinned", isPinned);
  scroller.style.scrollPaddingLeft = isPinned ? `${width + 8}px` : "";
}
if (cells.length) {
  painters.push(pinNames);
  pinNames();
}

update();
document.body.dataset.ready = "true";

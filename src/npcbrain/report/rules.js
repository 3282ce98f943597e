// What had a say in a decision, and which states can occur.
const isValid = (state) => !data.validWhen || data.validWhen.holds(state);
const ROWS = data.table?.rows ?? [];
const table = data.table?.source ? await moduleOf(data.table.source) : brain;
const isProgram = data.table && table === brain; // Otherwise its net was only fitted to the rows.

// After a decision: the row whose turn it was, whether a result was left to the net, and the
// [output, chance] pairs that it is drawn from.
function turnIn(state, decided) {
  const byRows = table === brain ? decided : decide(state, table);
  const { row: number, byNet, insisted, forbidden, scores } = table.last;
  const row = ROWS[number - 1];
  const outputsOf = ({ first, names }) => (names ?? [0]).map((_, n) => first + n);
  const isOpen = (result) => {
    if (outputsOf(result).some((n) => insisted[n]) || outputsOf(result).every((n) => forbidden[n])) return false;
    // The export tells only of the first row, which one of several results may have passed over.
    const [offered, open] = row?.cells[result.place] ?? [[]];
    return !offered || offered.includes(byRows[result.place]) ? open : Boolean(byNet);
  };
  const chances = (result) =>
    isProgram && !isOpen(result) ? outputsOf(result).map((n) => [n, scores[n]]).filter(([, chance]) => chance % 1) : [];
  return { row, isOpen, chances };
}

function isTaken(output, decided) {
  const { names, first, place } = RESULTS[data.outputs[output].result];
  return !data.outputs[output].range && decided[place] === (names ? output - first : 1);
}

// As `Check.breaks` has it, for a state in which the expectation applies.
function breaks({ then, never, wanted, unwanted }, state, decided) {
  // Of a group's actions, any that it names will do.
  const isMet = (n) => then.some((other) => data.outputs[other].result === data.outputs[n].result && isTaken(other, decided));
  const all = [...state, ...decided];
  return never.some((n) => isTaken(n, decided)) || !then.every(isMet) || unwanted.some((holds) => holds(all)) || !wanted.every((holds) => holds(all));
}

let pointedOut = null; // the expectation that the map or the table shows

const TIES = data.inputs.map((_, place) => data.ties.filter((tie) => tie.place === place));

// What a memory must read, given the rest of the state.
function reading(state, place) {
  const tie = TIES[place]?.find(({ when }) => when(state));
  return tie ? tie.value?.(state) ?? NaN : state[place];
}

const canOccur = (state, place) => same(reading(state, place), state[place]);

// Makes the rest of a state fit the places `moved`: a flag follows such a memory, as `seen` does
// `since(seen)`, and then the other memories follow.
function follow(state, ...moved) {
  for (const place of moved) {
    for (const flag of data.inputs[place].flags ?? []) {
      if (canOccur(state, place) || moved.includes(flag)) continue;
      if (canOccur(state.with(flag, +!state[flag]), place)) state[flag] = +!state[flag];
    }
  }
  for (let place = data.inputCount; place < state.length; place++) {
    if (!moved.includes(place)) state[place] = reading(state, place);
  }
}

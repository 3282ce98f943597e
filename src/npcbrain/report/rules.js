// The rules and derived values that the export keeps to itself, as brain/expressions/tree.py means them.
const NUMBERS = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => (b === 0 && a === a ? 0 : a / b),
  abs: Math.abs, floor: Math.floor, min: Math.min, max: Math.max, sin: Math.sin, cos: Math.cos, flag: Number,
  sqrt: (a) => Math.sqrt(Math.max(a, 0)), hypot: (a, b) => Math.sqrt(a * a + b * b), atan2: (y, x) => Math.atan2(y + 0, x + 0),
};
const CONDITIONS = {
  "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b,
  "==": (a, b) => a === b, "!=": (a, b) => a !== b, not: (a) => !a, absent: Number.isNaN,
};

// A tree as a function of the state.
function compile([op, ...args]) {
  if (op === "input") return (state) => Math.fround(state[args[0]]);
  if (op === "number") return () => Math.fround(args[0]);
  const parts = args.map(compile);
  if (op === "and") return (state) => parts.every((part) => part(state));
  if (op === "or") return (state) => parts.some((part) => part(state));
  if (op === "if") return (state) => parts[parts[0](state) ? 1 : 2](state);
  const [operator, round] = op in NUMBERS ? [NUMBERS[op], Math.fround] : [CONDITIONS[op], Boolean];
  const [first, second] = parts;
  return second ? (state) => round(operator(first(state), second(state))) : (state) => round(operator(first(state)));
}

for (const each of [data.validWhen, ...data.always, ...data.derived, ...data.inputs, ...(data.table?.conditions ?? [])]) {
  if (each?.tree) each.of = compile(each.tree);
  if (each?.moves) each.moves = each.moves.map(([from, to, tree]) => ({ from, to, holds: compile(tree) }));
}

const isValid = (state) => !data.validWhen || data.validWhen.of(state);

// After a decision: for each output that an `always` rule took, the first that did.
const decidingRules = (state) =>
  brain.OUTPUTS.flatMap((_, n) => (brain.last.insisted?.[n] && data.always.find((rule) => rule.then === n && rule.of(state))) || []);

// After a decision: such a rule decided this result.
const isInsisted = ({ place }) => data.outputs.some(({ result }, n) => result === place && brain.last.insisted?.[n]);

const ROWS = data.table?.rows ?? [];
const FIRST_AT_LINE = new Map([...ROWS.entries()].reverse().map(([n, { line }]) => [line, n]));
const placeOf = ({ file, line }) => `${data.table.files[file]}, line ${line}`;

// After a decision: the row whose turn it was for one result. The export tells only of the first.
// Where a net was merely fitted to the rows, it is the first that fits.
function rowOf(result, state, decided) {
  const { isProgram, conditions } = data.table;
  for (let n = isProgram ? FIRST_AT_LINE.get(brain.last.row) : 0; n < ROWS.length && !isInsisted(result); n++) {
    const [offered] = ROWS[n].cells[result.place];
    const isOffered = !isProgram || !offered || offered.includes(decided[result.place]);
    if (isOffered && ROWS[n].when.every((index) => conditions[index].of(state))) return ROWS[n];
  }
}

// After a decision: the table has left this result to the net, or to the fallback.
function isLeftOpen(result, state, decided) {
  const row = rowOf(result, state, decided);
  return row ? row.cells[result.place][1] : !isInsisted(result) && !(brain.last.forbidden?.[result.first] && !result.names);
}

// After a decision: the outcomes that a row draws from, each as its output and its chance.
function chancesOf(result, state, decided) {
  if (!data.table?.isProgram || data.outputs[result.first].range) return [];
  const own = (result.names ?? [result.name]).map((_, n) => [result.first + n, brain.last.scores[result.first + n]]);
  const drawn = own.filter(([, chance]) => chance > 0 && chance < 1);
  return drawn.length && !isLeftOpen(result, state, decided) ? drawn : [];
}

// A phase has taken the step that was due, unless it has only just come to be what it is.
function phaseIn(input, value, state) {
  const next = (from) => input.moves.find((move) => move.from === from && move.holds(state))?.to ?? from;
  return input.values.some((_, from) => next(from) === value) ? value : next(value);
}

// What a memory must read instead of its value, given the rest of the state.
function settled(input, value, state) {
  if (input.op === "phase") return phaseIn(input, value, state);
  if (input.op === "held" || input.op === "lasting") return input.of(state) ? value : 0;
  if (input.op !== "since") return value;
  return input.of(state) ? 0 : value > 0 ? value : Math.min(1, input.max) || NEVER;
}

const canOccur = (state, place) => same(settled(data.inputs[place], state[place], state), state[place]);

// Makes the rest of a state fit the places `moved`: a flag follows such a memory, as `seen` does
// `since(seen)`, and then the other memories follow.
function follow(state, ...moved) {
  for (const place of moved) {
    for (const flag of data.inputs[place].flags ?? []) {
      if (canOccur(state, place) || moved.includes(flag)) continue;
      const was = state[flag];
      state[flag] = was ? 0 : 1;
      if (!canOccur(state, place)) state[flag] = was;
    }
  }
  for (let place = data.inputCount; place < state.length; place++) {
    if (!moved.includes(place)) state[place] = settled(data.inputs[place], state[place], state);
  }
}

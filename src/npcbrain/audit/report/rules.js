// The rules and derived values that the export keeps to itself, as brain/expressions/tree.py means them.
const NUMBERS = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => (b === 0 && a === a ? 0 : a / b),
  abs: Math.abs, min: Math.min, max: Math.max, sin: Math.sin, cos: Math.cos, flag: Number,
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
  const [operator, round] = op in NUMBERS ? [NUMBERS[op], Math.fround] : [CONDITIONS[op], Boolean];
  const [first, second] = parts;
  return second ? (state) => round(operator(first(state), second(state))) : (state) => round(operator(first(state)));
}

for (const each of [data.validWhen, ...data.always, ...data.derived, ...data.inputs, ...(data.patterns ?? [])]) {
  if (each?.tree) each.of = compile(each.tree);
}

const isValid = (state) => !data.validWhen || data.validWhen.of(state);
const coveringRow = (state) => data.patterns.find((row) => row.of(state));

// After a decision: for each output that an `always` rule took, the first that did.
const decidingRules = (state) =>
  brain.OUTPUTS.flatMap((_, n) => (brain.last.insisted[n] && data.always.find((rule) => rule.then === n && rule.of(state))) || []);

// After a decision: such a rule decided one result, or all of them.
const isInsisted = ({ place }) => data.outputs.some(({ result }, n) => result === place && brain.last.insisted[n]);
const isRuled = () => RESULTS.every(isInsisted);

// What a `since` or a `held` must read instead of its value, given whether its condition holds.
function settled(input, value, state) {
  if (input.op === "held") return input.of(state) ? value : 0;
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

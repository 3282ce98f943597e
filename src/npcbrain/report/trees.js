// Conditions and derived values that the export keeps to itself, as brain/expressions/tree.py means them.
const NUMBERS = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => (b === 0 && a === a ? 0 : a / b),
  flag: Number, hypot: (a, b) => Math.sqrt(a * a + b * b), sqrt: (a) => Math.sqrt(Math.max(a, 0)), atan2: (y, x) => Math.atan2(y + 0, x + 0),
};
const CONDITIONS = {
  "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b,
  "==": (a, b) => a === b, "!=": (a, b) => a !== b, not: (a) => !a, absent: Number.isNaN,
};

const OF_NO_ITEM = { sum: 0, least: 1e38, most: -1e38 };

// Each item in turn stands where the first does, which is where the trees read it.
function reduction(op, { length, first, size, max }, ...trees) {
  const [holds, number] = trees.map(compile);
  return (state) => {
    let found = OF_NO_ITEM[op];
    for (let item = 0; item + 1 <= Math.min(state[length], max); item++) {
      const own = [...state];
      own.splice(first, size, ...state.slice(first + item * size, first + (item + 1) * size));
      const x = holds(own) ? number(own) : OF_NO_ITEM[op];
      found = op === "sum" ? Math.fround(found + x) : (op === "least" ? x < found : x > found) ? x : found;
    }
    return Math.fround(found);
  };
}

// A tree as a function of the state.
function compile([op, ...args]) {
  if (op === "input") return (state) => Math.fround(state[args[0]]);
  if (op === "number") return () => Math.fround(args[0]);
  if (op in OF_NO_ITEM) return reduction(op, ...args);
  const parts = args.map(compile);
  if (op === "and") return (state) => parts.every((part) => part(state));
  if (op === "or") return (state) => parts.some((part) => part(state));
  if (op === "if") return (state) => parts[parts[0](state) ? 1 : 2](state);
  const [operator, round] = op in CONDITIONS ? [CONDITIONS[op], Boolean] : [NUMBERS[op] ?? Math[op], Math.fround];
  const [first, second] = parts;
  return (state) => round(operator(first(state), second?.(state)));
}

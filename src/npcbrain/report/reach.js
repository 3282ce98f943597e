// A derived value cannot be set, so the page moves what it is worked out from until it is reached.
const VALUES = [...data.inputs, ...data.derived]; // A place past the state's is a derived value's.
const NEAR = 0.005; // of its range: that counts as reached
const isDerived = (place) => place >= data.inputs.length;
const valueIn = (state, place) => (isDerived(place) ? VALUES[place].of(state) : state[place]);
const sourcesOf = (place) => VALUES[place].sources ?? [place];
const areTied = (a, b) => sourcesOf(a).some((place) => sourcesOf(b).includes(place));
const spanOf = (place) => VALUES[place].max - VALUES[place].min || 1;

// How far a state is from a goal, `{ place, value }`, as a share of that value's range.
function missOf(state, { place, value }) {
  const now = valueIn(state, place);
  return same(now, value) ? 0 : Math.abs(value - now) / spanOf(place) || Infinity;
}

// Newton's method, a goal at a time, by the shortest move of the places that are `free`.
function descend(state, goals, free) {
  for (let turn = 0; turn < 20 && goals.some((goal) => missOf(state, goal) > 1e-5); turn++) {
    for (const { place, value } of goals) {
      const now = valueIn(state, place);
      const slopes = free.map((source) => { // by a share of its range; 0 where that ends
        const was = state[source];
        state[source] += 1e-4 * spanOf(source);
        const slope = (valueIn(state, place) - now) / 1e-4;
        state[source] = was;
        const room = slope * (value - now) > 0 ? VALUES[source].max - was : was - VALUES[source].min;
        return (room > 0 && slope) || 0;
      });
      const stride = (value - now) / Math.hypot(...slopes) ** 2;
      free.forEach((source, n) => {
        if (!slopes[n] || !Number.isFinite(stride)) return;
        state[source] = clamp(state[source] + stride * slopes[n] * spanOf(source), VALUES[source].min, VALUES[source].max);
      });
    }
  }
}

// The same, with whole numbers rounded one by one while the rest make up for it.
function approach(start, goals, free) {
  const state = [...start];
  let numbers = free.filter((place) => !VALUES[place].values.length && !isSpecial(VALUES[place], state[place]));
  descend(state, goals, numbers);
  for (const whole of numbers.filter((place) => VALUES[place].type !== "float")) {
    state[whole] = Math.round(state[whole]);
    descend(state, goals, (numbers = numbers.filter((place) => place !== whole)));
  }
  return state;
}

// Values of each input to start afresh from, where no slope leads to a goal: ends and absence too.
const RESTARTS = Array.from({ length: 100 }, (_, turn) => data.inputs.map((input, place) => {
  const at = (turn * turn * Math.sqrt(place + 2.5)) % 1;
  return input.special && at > 0.9 ? SPECIAL[input.special] : valueAt(input, 1.4 * at - 0.15);
}));

// The [place, value] pairs that bring a state to its goals, or null if it cannot get there.
function movesTo(start, goals) {
  let state = [...start];
  const [sought, set] = [true, false].map((wanted) => goals.filter(({ place }) => isDerived(place) === wanted));
  for (const { place, value } of set) state[place] = value;
  const moved = [...new Set(goals.flatMap(({ place }) => sourcesOf(place)))];
  let free = moved.filter((source) => !set.some(({ place }) => place === source));
  for (const { place } of sought.filter(({ value }) => Number.isNaN(value))) {
    const optional = free.filter((source) => sourcesOf(place).includes(source) && VALUES[source].special === "absent");
    if (!Number.isNaN(valueIn(state, place))) optional.forEach((source) => (state[source] = NaN));
    free = free.filter((source) => !optional.includes(source));
  }
  const miss = (each) => Math.max(0, ...sought.map((goal) => missOf(each, goal)));
  // Whole numbers leave gaps between the values that a float can reach. The nearest stands for those.
  const coarse = sought.every(({ place }) => VALUES[place].type === "float") && free.some((place) => VALUES[place].type !== "float");
  if (miss(state)) state = approach(state, sought, free);
  if (miss(state) > NEAR) {
    const restarts = RESTARTS.map((values) => state.map((own, place) => (free.includes(place) ? values[place] : own)));
    for (const [, restart] of restarts.map((each) => [miss(each), each]).sort(([a], [b]) => a - b || 0).slice(0, 3)) {
      const other = miss(state) > NEAR ? approach(restart, sought, free) : state;
      if (miss(other) < miss(state) / 2) state = other;
    }
  }
  return miss(state) > (coarse ? 0.1 : NEAR) ? null : moved.map((place) => [place, free.includes(place) ? Math.fround(state[place]) : state[place]]);
}

// Makes those moves, and gives whether the state can then occur.
function makeMoves(state, moves) {
  for (const [place, value] of moves) state[place] = value;
  const moved = moves.map(([place]) => place);
  follow(state, ...moved);
  return moved.every((place) => canOccur(state, place));
}

// A derived value cannot be set, so the page moves what it is worked out from until it is reached.
const VALUES = [...data.inputs, ...data.derived]; // A place past the state's is a derived value's.
const isDerived = (place) => place >= data.inputs.length;
const valueIn = (state, place) => (isDerived(place) ? VALUES[place].of(state) : state[place]);
const sourcesOf = (place) => VALUES[place].sources ?? [place];
const areTied = (a, b) => sourcesOf(a).some((place) => sourcesOf(b).includes(place));

// How far apart two values are, as a share of their range.
const apart = (place, a, b) => (same(a, b) ? 0 : Math.min(Math.abs(a - b) / (VALUES[place].max - VALUES[place].min) || 1, 9));

// Searches for the values that are wanted of one axis, or the pairs of two. It gives a function from
// those to the state nearest to `start` that has them, if any. This is MAP-Elites: each cell keeps the
// best state that fell into it, and each trial is a mutant of one of those.
function reach(start, ...axes) {
  if (!axes[1] && !isDerived(axes[0].place)) return (value) => start.with(axes[0].place, value);
  const free = [...new Set(axes.flatMap(({ place }) => sourcesOf(place)))];
  const trials = 4000 + 15 * axes.reduce((count, { values }) => count * values.length, 1);
  const [cells, kept] = [{}, []];
  let seed = 1; // The same picture at each drawing does not flicker.
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const nearest = ({ place, values }, state) => {
    const value = valueIn(state, place);
    return values.reduce((best, goal) => (apart(place, value, goal) < apart(place, value, best) ? goal : best));
  };
  for (let trial = 0, state = [...start]; trial < trials; trial++) {
    for (const axis of axes) if (!isDerived(axis.place)) state[axis.place] = nearest(axis, state);
    const goals = axes.map((axis) => nearest(axis, state));
    const miss = Math.max(...axes.map(({ place }, n) => apart(place, valueIn(state, place), goals[n])));
    const cost = 10 * miss + Math.hypot(...free.map((place) => apart(place, state[place], start[place])));
    if (!cells[goals]) kept.push(goals);
    if (!(cells[goals]?.cost <= cost)) cells[goals] = { state, miss, cost };
    state = [...cells[kept[Math.floor(random() * kept.length)]].state];
    const stride = 2 ** (1 - 12 * random() ** 2);
    for (const place of free.filter(() => random() < 0.8)) {
      const input = VALUES[place];
      const from = isSpecial(input, state[place]) ? random() : share(state[place], input.min, input.max);
      state[place] = input.special && random() < 0.05 ? SPECIAL[input.special] : valueAt(input, from + stride * (random() - 0.5));
    }
  }
  // Whole numbers leave gaps between the values that a float can reach. The nearest stands for those.
  const slack = axes.every(({ place }) => VALUES[place].type === "float") ? 0.1 : 0.015;
  return (...goals) => cells[goals]?.miss <= slack && [...cells[goals].state];
}

// The states of the map, [column][row], with their memories following.
function statesOver(start, x, y) {
  const moved = [...sourcesOf(x.place), ...sourcesOf(y.place)];
  let grid;
  if (x.place !== y.place && areTied(x.place, y.place)) {
    const at = reach(start, x, y);
    grid = x.values.map((first) => y.values.map((second) => at(first, second)));
  } else {
    const along = (axis, at = reach(start, axis)) => axis.values.map((value) => at(value));
    const [rows, own] = x.place === y.place ? [[start], []] : [along(y), sourcesOf(y.place)];
    grid = along(x).map((left) => rows.map((right) => left && right && left.map((value, n) => (own.includes(n) ? right[n] : value))));
  }
  for (const state of grid.flat()) if (state) follow(state, ...moved);
  return { grid, canAllOccur: (state) => moved.every((place) => canOccur(state, place)) };
}

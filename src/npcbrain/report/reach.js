// A derived value cannot be set, so the page moves what it is worked out from until it is reached.
const VALUES = [...data.inputs, ...data.derived]; // A place past the state's is a derived value's.
const isDerived = (place) => place >= data.inputs.length;
const valueIn = (state, place) => (isDerived(place) ? VALUES[place].of(state) : state[place]);
const sourcesOf = (place) => VALUES[place].sources ?? [place];
const areTied = (a, b) => sourcesOf(a).some((place) => sourcesOf(b).includes(place));

// How far apart two values are, as a share of their range.
const apart = (place, a, b) => (same(a, b) ? 0 : Math.min(Math.abs(a - b) / (VALUES[place].max - VALUES[place].min) || 1, 9));

// For each value that is wanted of one axis, or each pair of two (the last changes fastest): the
// state nearest to `start` that has it, or nothing. This is MAP-Elites: each cell keeps the best
// state that fell into it, and each trial is a mutant of one of those.
function statesAt(start, axes) {
  if (!axes[1] && !isDerived(axes[0].place)) return axes[0].values.map((value) => start.with(axes[0].place, value));
  const free = [...new Set(axes.flatMap(({ place }) => sourcesOf(place)))];
  const cells = Array(axes.reduce((count, { values }) => count * values.length, 1)).fill(null);
  const kept = [];
  let seed = 1; // The same picture at each drawing does not flicker.
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const nearest = ({ place, values }, state) => {
    const value = valueIn(state, place);
    const misses = values.map((goal) => apart(place, value, goal));
    return misses.indexOf(Math.min(...misses));
  };
  for (let trial = 0, state = start; trial < 4000 + 15 * cells.length; trial++) {
    for (const axis of axes) if (!isDerived(axis.place)) state = state.with(axis.place, axis.values[nearest(axis, state)]);
    const picks = axes.map((axis) => nearest(axis, state));
    const miss = Math.max(...axes.map(({ place, values }, n) => apart(place, valueIn(state, place), values[picks[n]])));
    const cost = 10 * miss + Math.hypot(...free.map((place) => apart(place, state[place], start[place])));
    const cell = picks.reduce((first, second) => first * axes[1].values.length + second);
    if (!cells[cell]) kept.push(cell);
    if (!(cells[cell]?.cost <= cost)) cells[cell] = { state, miss, cost };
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
  return cells.map((cell) => cell?.miss <= slack && cell.state);
}

// The same for the map, [column][row]. Each state can occur, as far as its memory says.
function statesOver(start, x, y) {
  const moved = [...sourcesOf(x.place), ...sourcesOf(y.place)];
  let grid;
  if (x.place === y.place) {
    grid = statesAt(start, [x]).map((state) => [state]);
  } else if (areTied(x.place, y.place)) {
    const all = statesAt(start, [x, y]);
    grid = x.values.map(() => all.splice(0, y.values.length));
  } else {
    const [columns, rows] = [x, y].map((axis) => statesAt(start, [axis]));
    const own = sourcesOf(y.place);
    grid = columns.map((left) => rows.map((right) => left && right && left.map((value, n) => (own.includes(n) ? right[n] : value))));
  }
  for (const state of grid.flat()) if (state) follow(state, ...moved);
  return { grid, canAllOccur: (state) => moved.every((place) => canOccur(state, place)) };
}

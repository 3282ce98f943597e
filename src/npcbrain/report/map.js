// The map of two values, with the others as the playground's `state` has them.
function makeMap({ places, bins, stepped, detail, seen, dots }) {
  const [canvas, legend, across, up, shown] = ["map", "map-legend", "across", "up", "shown"].map(byId);
  const MARGIN = 10; // CSS pixels around the plot, so that a dot at a range's end is whole
  let pen, paper, ink, labelled; // The last is what the labels were made for.
  for (const select of [across, up]) {
    places.forEach((place, n) => select.add(new Option(VALUES[place].name, n)));
  }
  turnTo([]);
  across.onchange = up.onchange = shown.onchange = () => update();

  // An axis of the map: shares from 0 to 1 on one side, values on the other. It has `steps` cells
  // for the range, and then a band for absent, never or none.
  function axis(select) {
    const n = Number(select.value);
    const [place, input] = [places[n], VALUES[places[n]]];
    // Where both are worked out from the same input, each cell must be searched for by itself.
    const isTied = across.value !== up.value && areTied(places[across.value], places[up.value]);
    const steps = stepped[n] ? bins[n] : isTied ? Math.min(detail, 40) : detail;
    const cells = steps + (input.special ? Math.ceil(steps / 10) : 0);
    const end = steps / cells; // of the range
    // A fraction of the range, or -1 for the band.
    const at = (fraction) => (fraction < 0 ? (1 + end) / 2 : end * (stepped[n] ? (fraction * (steps - 1) + 0.5) / steps : fraction));
    const value = (at) => {
      if (at > end && input.special) return SPECIAL[input.special];
      return stepped[n] ? input.min + clamp(Math.floor(at * cells), 0, steps - 1) : valueAt(input, at / end);
    };
    // A number out of range is marked at its end. Another NaN and an unknown category have no place.
    const own = valueIn(state, place);
    const ring = isSpecial(input, own) ? at(-1) : input.values.length && !(own in input.values) ? NaN : at(clamp(share(own, input.min, input.max), 0, 1));
    // The outer cells stand for the range's very ends, where a rule such as `t == 0` holds.
    const values = Array.from({ length: cells }, (_, k) => value(k === 0 ? 0 : k === steps - 1 ? end : (k + 0.5) / cells));
    // A region may be thinner than a cell, so the cell of the ring stands for the ring's own state.
    if (pointedOut && ring >= 0) values[Math.min(Math.floor(ring * cells), ring > end ? cells : steps - 1)] = own;
    const bin = (k) => (k < steps ? Math.floor((k * bins[n]) / steps) : bins[n]);
    return { n, input, place, steps, end, at, value, values, ring, bin };
  }

  // Labels are never cut. They wrap or stand upright, and then thin out until no two touch.
  function label(row, { n, input, steps, end, at, value }, sideways) {
    const count = stepped[n] ? steps : 5;
    const width = canvas.clientWidth - 2 * MARGIN;
    for (let stride = 1; stride <= count; stride++) {
      row.textContent = "";
      const fractions = Array.from({ length: Math.ceil(count / stride) }, (_, k) => (k * stride) / (count - 1 || 1));
      for (const fraction of input.special ? [...fractions, -1] : fractions) {
        const isWord = input.values.length || fraction < 0;
        const slot = width * (fraction < 0 ? 1 - end : end / count);
        const textContent = valueText(input, value(at(fraction)), (number) => numberText(rounded(input, number)));
        const upright = sideways && isWord && slot < 70 && textContent.length * 8 > slot;
        const span = add(row, "span");
        add(span, "span", { textContent, className: upright ? "upright" : "" });
        span.style.setProperty("--at", at(fraction));
        span.style.setProperty("--anchor", stepped[n] || fraction < 0 || fraction % 1 ? 0.5 : fraction);
        if (sideways && isWord && !upright) span.style.maxWidth = `${slot * stride - 8}px`;
      }
      const boxes = [...row.children].map((span) => span.getBoundingClientRect());
      const isClear = (box, next) => (sideways ? box.right + 4 <= next.left : next.bottom <= box.top);
      if (boxes.slice(1).every((next, k) => isClear(boxes[k], next))) return;
    }
  }

  // The canvas's own pixel at shares of the plot, from its bottom left corner.
  function pixel(x, y) {
    const edge = MARGIN * devicePixelRatio;
    return [edge + x * (canvas.width - 2 * edge), edge + (1 - y) * (canvas.height - 2 * edge)].map(Math.round);
  }

  function pattern(size, colourAt) {
    const unit = Math.max(Math.round(devicePixelRatio), 1);
    const tile = new OffscreenCanvas(size * unit, size * unit).getContext("2d");
    for (let n = 0; n < size * size; n++) {
      const [x, y] = [n % size, Math.floor(n / size)];
      Object.assign(tile, { fillStyle: colourAt(x, y) ?? "transparent" }).fillRect(x * unit, y * unit, unit, unit);
    }
    return pen.createPattern(tile.canvas, "repeat");
  }

  // For each cell, [column][row]: its corners, and what the brain does there.
  function survey(x, y, result) {
    const { grid, canAllOccur } = statesOver(state, x, y);
    const pairs = seen?.[`${Math.min(x.n, y.n)},${Math.max(x.n, y.n)}`];
    const edges = (count, side) => Array.from({ length: count + 1 }, (_, n) => pixel(n / count, n / count)[side]);
    const [lefts, bottoms] = [edges(grid.length, 0), edges(grid[0].length, 1)];
    return grid.map((column, i) => column.map((own, j) => {
      const cell = { box: [lefts[i], bottoms[j + 1], lefts[i + 1] - lefts[i], bottoms[j] - bottoms[j + 1]] };
      if (!own || !canAllOccur(own)) return { ...cell, blank: "cannot occur with the other inputs as they are" };
      if (!isValid(own)) return { ...cell, blank: "outside valid_when" };
      const decided = decide(own);
      cell.value = decided[result.place];
      cell.applies = pointedOut?.applies(own);
      cell.broken = cell.applies && breaks(pointedOut, own, decided);
      if (data.table) {
        const { isOpen, chances } = turnIn(own, decided);
        return Object.assign(cell, { hatched: isOpen(result), drawn: chances(result) });
      }
      const [a, b] = [x.bin(i), y.bin(x.n === y.n ? i : j)];
      cell.hatched = pairs?.[x.n < y.n ? a * (bins[y.n] + 1) + b : b * (bins[x.n] + 1) + a] === "0";
      return cell;
    }));
  }

  function fill(cells, fillStyle, globalCompositeOperation = "source-over") {
    Object.assign(pen, { fillStyle, globalCompositeOperation });
    for (const { box } of cells) pen.fillRect(...box);
    pen.globalCompositeOperation = "source-over";
  }

  function drawDecisions(cells, { name, first, names }, blank) {
    const { colour, range } = data.outputs[first];
    const shade = (part) => colour + Math.round(40 + 215 * clamp(part, 0, 1)).toString(16); // as its opacity
    // A cell that is drawn by chance has an upright stripe for each outcome.
    const stripes = (drawn) => pattern(20, (x) => {
      let left = (x + 0.5) / 20;
      return data.outputs[drawn.find(([, chance]) => (left -= chance) < 0)?.[0]]?.colour ?? shade(0);
    });
    const plain = ({ value }) => (names ? data.outputs[first + value].colour : shade(share(value, ...(range ?? [0, 1]))));
    const alike = new Map();
    for (const cell of cells) {
      const key = cell.blank ? blank : `${cell.drawn ?? ""}` || plain(cell);
      if (!alike.has(key)) alike.set(key, []);
      alike.get(key).push(cell);
    }
    alike.forEach((some, key) => fill(some, some[0].drawn?.length ? stripes(some[0].drawn) : key));

    legend.textContent = "";
    if (names) {
      const met = new Set(dots.map((dot) => dot[places.length + +shown.value]));
      for (const [{ value, drawn }] of alike.values()) [first + value, ...(drawn ?? []).map(([n]) => n)].forEach((n) => met.add(n));
      names.forEach((own, n) => met.has(first + n) && addKey(legend, data.outputs[first + n].colour, own));
    } else if (!range) {
      addKey(legend, shade(1), `${name} pressed`);
      addKey(legend, shade(0), "released");
    } else {
      const scale = add(legend, "span", { textContent: `${name}: ${numberText(range[0])}` });
      add(scale, "i", { className: "scale" }, `linear-gradient(90deg, ${shade(0)}, ${shade(1)})`);
      scale.append(numberText(range[1]));
    }
    if (cells.some(({ drawn }) => drawn?.length)) addKey(legend, "", "drawn by chance: a stripe is as wide as its share", "stripes");
    const blanks = new Set(cells.flatMap((cell) => cell.blank ?? []));
    if (blanks.size) addKey(legend, blank, [...blanks].join(", or "));
  }

  // A shade is a value, so the hatching must leave it be: as an overlay, a dark line and a light one cancel out.
  function drawHatching(cells) {
    if (!cells.length) return;
    fill(cells, pattern(14, (x, y) => ["#0006", "#0006", "#fff6", "#fff6"][(x + y) % 14]), "overlay");
    const meaning = isProgram ? "the net chooses" : data.table ? "no row covers it, and no rule decides it" : "no row has this pair of values";
    addKey(legend, "", meaning, "unseen");
  }

  // Strokes the path in a colour, on a wider line of paper.
  function stroke(colour) {
    for (const [strokeStyle, width] of [[paper, 4.5], [colour, 2]]) {
      Object.assign(pen, { strokeStyle, lineWidth: width * devicePixelRatio, lineJoin: "round" }).stroke();
    }
  }

  // Along the edges between the cells that have a flag and those that do not.
  function outline(grid, flag, colour) {
    pen.beginPath();
    grid.forEach((column, i) => column.forEach(({ [flag]: isSet, box: [left, top, width, height] }, j) => {
      if (!isSet) return;
      if (!grid[i - 1]?.[j][flag]) pen.rect(left, top, 0, height);
      if (!grid[i + 1]?.[j][flag]) pen.rect(left + width, top, 0, height);
      if (!column[j + 1]?.[flag]) pen.rect(left, top, width, 0);
      if (!column[j - 1]?.[flag]) pen.rect(left, top + height, width, 0);
    }));
    stroke(colour);
  }

  // Where it is broken is dotted, since an action may have the colour of failure too.
  function drawExpectation(grid, cells) {
    const fail = getComputedStyle(canvas).getPropertyValue("--fail");
    const broken = cells.filter((cell) => cell.broken);
    fill(cells.filter(({ applies }) => !applies), paper.replace(")", ", 0.78)"));
    fill(broken, pattern(10, (x, y) => (x % 5 && y % 5 && x < 5 && y < 5 ? fail : x < 6 && y < 6 ? paper : null)));
    outline(grid, "applies", ink);
    outline(grid, "broken", fail);
    const breaksHere = isValid(state) && pointedOut.applies(state) && breaks(pointedOut, state, decide(state));
    addKey(legend, "", cells.some(({ applies }) => applies) ? "where it applies" : "it applies in no cell, with the other inputs as they are", "applies");
    if (broken.length || breaksHere) addKey(legend, "", broken.length ? "where it is broken" : "broken at the ring, in less than a cell", "breaks");
  }

  function circle(x, y, radius) {
    pen.beginPath();
    pen.arc(...pixel(x, y), radius * devicePixelRatio, 0, 2 * Math.PI);
  }

  function drawExamples(x, y, { place }) {
    // Rows with one value would hide each other, so they are spread over its step.
    const jittered = (side, dot, turn) =>
      side.at(dot[side.n]) + ((turn % 1) - 0.5) * 0.7 * (dot[side.n] < 0 ? 1 - side.end : stepped[side.n] ? side.end / side.steps : 0);
    dots.forEach((dot, n) => {
      circle(jittered(x, dot, n * 0.7549), x.n === y.n ? 0.5 : jittered(y, dot, n * 0.5698), 2.75);
      Object.assign(pen, { strokeStyle: paper, lineWidth: 2.5 * devicePixelRatio, fillStyle: data.outputs[dot[places.length + place]].colour }).stroke();
      pen.fill();
    });
    if (dots.length) addKey(legend, "", `${data.table ? "an example" : "a row"}, whatever its other inputs`, "dot");
  }

  // Takes the state to these values of the axes, if it can get there.
  function moveTo(x, y, first, second) {
    const [[reached]] = statesOver(state, { ...x, values: [first] }, { ...y, values: [second] }).grid;
    if (reached) state.splice(0, state.length, ...reached);
  }

  canvas.onclick = ({ offsetX, offsetY }) => {
    const [x, y] = [axis(across), axis(up)];
    moveTo(x, y, x.value(share(offsetX, MARGIN, canvas.clientWidth - MARGIN)), y.value(1 - share(offsetY, MARGIN, canvas.clientHeight - MARGIN)));
    update();
  };

  canvas.onkeydown = (event) => {
    const [side, direction] = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowDown: [1, -1], ArrowUp: [1, 1] }[event.key] ?? [];
    if (!direction || event.altKey) return;
    event.preventDefault();
    const axes = [axis(across), axis(up)];
    const { input, place } = axes[side];
    const goals = axes.map((each) => valueIn(state, each.place));
    const was = goals[side];
    // A derived value may have gaps, so it goes on until the state moves.
    for (let press = 0; press < 40 && same(valueIn(state, place), was); press++) {
      if (isSpecial(input, goals[side])) goals[side] = direction < 0 ? input.max : goals[side];
      else if (input.special && direction > 0 && goals[side] >= input.max) goals[side] = SPECIAL[input.special];
      else goals[side] = nudged(input, goals[side], direction);
      moveTo(...axes, goals[across.value === up.value ? side : 0], goals[1]);
    }
    update();
  };

  // Shows the two most telling of these places, and with fewer, the most telling of the others.
  function turnTo(wanted) {
    const [first, ...rest] = [...places.keys()].sort((a, b) => wanted.includes(places[b]) - wanted.includes(places[a]));
    const second = rest.find((n) => wanted.includes(places[n]) || !areTied(places[first], places[n]));
    [across.value, up.value] = [first, second ?? rest[0] ?? first];
    if (!pointedOut) return;
    const named = [...pointedOut.then, ...pointedOut.never].map((n) => data.outputs[n].result);
    shown.value = [...named, ...pointedOut.axes][0];
  }

  function draw() {
    const [x, y] = [axis(across), axis(up)];
    const wanted = [x.n, y.n, canvas.parentNode.clientWidth].join();
    if (wanted !== labelled) {
      labelled = wanted;
      byId("across-name").textContent = `${x.input.name}\u00a0→`;
      byId("up-name").textContent = x.n === y.n ? "" : `↑\u00a0${y.input.name}`;
      byId("up-ticks").textContent = "";
      if (x.n !== y.n) label(byId("up-ticks"), y, false);
      label(byId("across-ticks"), x, true);
    }
    const { backgroundColor, color, borderTopColor: blank } = getComputedStyle(byId("policy"));
    [pen, paper, ink] = [penOf(canvas), backgroundColor, color];
    const { width, height } = canvas;
    fill([{ box: [0, 0, width, height] }], paper);
    const result = RESULTS[shown.value];
    const grid = survey(x, y, result);
    const cells = grid.flat();
    drawDecisions(cells, result, blank);
    drawHatching(cells.filter(({ hatched }) => hatched));
    // A gap sets a band apart from the range.
    const [[right, top], gap] = [pixel(x.end, y.end), 3 * devicePixelRatio];
    if (x.end < 1) fill([{ box: [right - gap, 0, gap, height] }], paper);
    if (y.end < 1 && x.n !== y.n) fill([{ box: [0, top, width, gap] }], paper);
    if (result.names) drawExamples(x, y, result);
    if (pointedOut) drawExpectation(grid, cells);
    circle(x.ring, x.n === y.n ? 0.5 : y.ring, 7);
    stroke(ink);
  }

  return { draw, turnTo };
}

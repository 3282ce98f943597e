// The map of two values. `state` is the playground's, and `changed` is called when the map moves it.
function makeMap({ places, bins, stepped, detail, seen, dots }, state, changed) {
  const canvas = byId("map");
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  const MARGIN = 10; // CSS pixels around the plot, so that a dot at a range's end is whole
  let plot, labelled; // the plot's place in the canvas's own pixels; what the labels were made for
  const [across, up, shown] = ["across", "up", "shown"].map(byId);
  for (const select of [across, up]) {
    places.forEach((place, n) => select.add(new Option(VALUES[place].name, n)));
  }
  RESULTS.forEach(({ name }, n) => shown.add(new Option(name, n)));
  turnTo([]);
  across.onchange = up.onchange = shown.onchange = changed;

  // An axis of the map: shares from 0 to 1 on one side, values on the other. It has `steps` cells
  // for the range, and then a band for absent, never or none.
  function axis(select) {
    const n = Number(select.value);
    const [place, input] = [places[n], VALUES[places[n]]];
    const steps = stepped[n] ? bins[n] : isTied() ? Math.min(detail, 40) : detail;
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

  // Tied axes are worked out from the same input, so each cell must be solved for by itself.
  function isTied() {
    return across.value !== up.value && areTied(places[across.value], places[up.value]);
  }

  // For each pair of these values, [column][row]: the moves that take the state there, or null.
  function movesOver(x, y, xs, ys) {
    const [columns, rows] = [[x, xs], [y, ys]].map(([{ place }, values]) => values.map((value) => ({ place, value })));
    if (x.n === y.n) return columns.map((goal) => [movesTo(state, [goal])]);
    if (isTied()) return columns.map((goal) => rows.map((other) => movesTo(state, [goal, other])));
    const [lefts, rights] = [columns, rows].map((goals) => goals.map((goal) => movesTo(state, [goal])));
    return lefts.map((left) => rights.map((right) => left && right && [...left, ...right]));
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
      const apart = (box, next) => (sideways ? box.right + 4 <= next.left : next.bottom <= box.top);
      if (boxes.slice(1).every((next, k) => apart(boxes[k], next))) return;
    }
  }

  // Left, top, width and height of cell (i, j), in a grid whose origin is the bottom left corner.
  function cell(i, j, columns, rows) {
    const [left, right] = [i, i + 1].map((edge) => Math.round(plot.edge + (edge * plot.width) / columns));
    const [bottom, top] = [j, j + 1].map((edge) => Math.round(plot.edge + plot.height * (1 - edge / rows)));
    return [left, top, right - left, bottom - top];
  }

  // From a trace of `#rrggbb` on the paper's `rgb(r, g, b)`, in 256 steps to the colour itself.
  function shadesOf(colour, paper) {
    const [from, to] = [paper.match(/\d+/g).map(Number), colour.match(/\w\w/g).map((hex) => parseInt(hex, 16))];
    const mixed = (part) => from.map((value, c) => Math.round(value + part * (to[c] - value)));
    return Array.from({ length: 256 }, (_, level) => `rgb(${mixed(0.15 + (0.85 * level) / 255)})`);
  }

  // An upright stripe for each [output, chance]. What a button's chance leaves has the colour `rest`.
  function stripesOf(drawn, rest) {
    const width = 20 * Math.max(Math.round(plot.scale), 1);
    const tile = new OffscreenCanvas(width, 1).getContext("2d");
    let left = 0;
    for (const [fillStyle, chance] of [...drawn.map(([n, chance]) => [data.outputs[n].colour, chance]), [rest, 0]]) {
      Object.assign(tile, { fillStyle }).fillRect(Math.round(left * width), 0, width, 1);
      left += chance;
    }
    return pen.createPattern(tile.canvas, "repeat");
  }

  // Gives grids [column][row] of flags: where a designer's table leaves the choice open, where
  // the expectation that is pointed out applies, and where it is broken.
  function drawDecisions(x, y, paper, blank) {
    const probe = [...state];
    const { name, first, names: chooses, place } = RESULTS[shown.value];
    const { colour, range } = data.outputs[first];
    const moves = movesOver(x, y, x.values, y.values);
    const [columns, rows] = [moves.length, moves[0].length];
    const met = new Set(chooses ? dots.map((dot) => dot[places.length + place]) : []);
    const ends = (range ?? [0, 1]).map(Math.fround);
    const shades = shadesOf(colour, paper);
    const [uncovered, applies, broken] = [0, 1, 2].map(() => Array.from({ length: columns }, () => []));
    const [blanks, stripes] = [new Set(), new Map()];
    for (let i = 0; i < columns; i++) {
      let painted; // Each cell is filled up to the top, so only a change of colour costs a fill.
      for (let j = 0; j < rows; j++) {
        if (state.length > data.inputCount) state.forEach((own, n) => (probe[n] = own));
        const possible = Boolean(moves[i][j]) && makeMoves(probe, moves[i][j]);
        const results = decide(probe);
        const [decided, valid] = [results[place], possible && isValid(probe)];
        applies[i][j] = valid && Boolean(pointedOut?.applies(probe));
        broken[i][j] = applies[i][j] && breaks(pointedOut, probe, results);
        if (chooses && valid) met.add(first + decided);
        if (!valid) blanks.add(possible ? "outside valid_when" : "cannot occur with the other inputs as they are");
        uncovered[i][j] = data.table && valid && isLeftOpen(RESULTS[place], probe, results);
        const drawn = valid ? chancesOf(RESULTS[place], probe, results) : [];
        if (chooses) drawn.forEach(([n]) => met.add(n));
        if (drawn.length && !stripes.has(`${drawn}`)) stripes.set(`${drawn}`, stripesOf(drawn, shades[0]));
        const plain = chooses ? data.outputs[first + decided].colour : shades[Math.round(255 * share(decided, ...ends))];
        const fill = !valid ? blank : drawn.length ? stripes.get(`${drawn}`) : plain;
        if (fill === painted) continue;
        pen.fillStyle = painted = fill;
        const [left, top, width, height] = cell(i, j, columns, rows);
        pen.fillRect(left, Math.round(plot.edge), width, top + height - Math.round(plot.edge));
      }
    }
    const legend = Object.assign(byId("map-legend"), { textContent: "" });
    const key = (fill, text) => addKey(legend, fill, text);
    const [faint, strong] = [shades[0], shades[255]];
    if (dots.length) byId("dots-key").hidden = !chooses;
    if (chooses) {
      [...met].sort((a, b) => a - b).forEach((n) => key(data.outputs[n].colour, chooses[n - first]));
    } else if (!range) {
      key(strong, `${name} pressed`);
      key(faint, "released");
    } else {
      const [least, most] = range.map(numberText);
      const scale = add(legend, "span", { textContent: `${name}: ${least}` });
      add(scale, "i", { className: "scale" }, `linear-gradient(90deg, ${faint}, ${strong})`);
      scale.append(most);
    }
    if (stripes.size) addKey(legend, "", "drawn by chance: a stripe is as wide as its share", "stripes");
    if (uncovered.some((column) => column.includes(true))) {
      addKey(legend, "", data.table.isProgram ? "the net chooses" : "no row covers it, and no rule decides it", "unseen");
    }
    if (blanks.size) key(blank, [...blanks].join(", or "));
    return { uncovered, applies, broken };
  }

  // [column][row], true where no row of the table has that pair of values.
  function unseenPairs(x, y) {
    const flags = seen[`${Math.min(x.n, y.n)},${Math.max(x.n, y.n)}`];
    const isUnseen = (i, j) => flags[x.n < y.n ? i * (bins[y.n] + 1) + j : j * (bins[x.n] + 1) + i] === "0";
    return x.values.map((_, i) => (x.n === y.n ? [isUnseen(x.bin(i), x.bin(i))] : y.values.map((_, j) => isUnseen(x.bin(i), y.bin(j)))));
  }

  // A shade is a value, so the hatching must leave it be. Each line has a faint opposite line on
  // either side: their mean is the shade, and the rest of the area is untouched.
  function hatch(unseen) {
    const image = pen.getImageData(0, 0, canvas.width, canvas.height);
    const wave = [1, 1, -2, -2, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0];
    // By a channel's value: as deep as stays within 0 to 255, for a dark line or on dark a light one.
    const depth = (value) => Math.floor(Math.min(22, value / 2, 255 - value));
    const dark = matchMedia("(prefers-color-scheme: dark)").matches;
    const depths = Int8Array.from({ length: 256 }, (_, value) => (dark ? -depth(255 - value) : depth(value)));
    const thickness = Math.max(Math.round(plot.scale), 1);
    const [columns, rows] = [unseen.length, unseen[0].length];
    const pixels = image.data;
    for (let i = 0; i < columns; i++) {
      for (let j = 0; j < rows; j++) {
        if (!unseen[i][j]) continue;
        const [left, top, width, height] = cell(i, j, columns, rows);
        for (let row = top; row < top + height; row++) {
          for (let column = left, at = 4 * (row * image.width + left); column < left + width; column++, at += 4) {
            const shift = wave[Math.floor((row + column) / thickness) % wave.length];
            for (let c = at; shift && c < at + 3; c++) pixels[c] += shift * depths[pixels[c]];
          }
        }
      }
    }
    pen.putImageData(image, 0, 0);
  }

  // Strokes the edges between the cells that are flagged and those that are not.
  function outline(flags, paper, strokeStyle) {
    pen.beginPath();
    flags.forEach((column, i) => column.forEach((flag, j) => {
      if (!flag) return;
      const [left, top, width, height] = cell(i, j, flags.length, column.length);
      if (!flags[i - 1]?.[j]) pen.rect(left, top, 0, height);
      if (!flags[i + 1]?.[j]) pen.rect(left + width, top, 0, height);
      if (!column[j + 1]) pen.rect(left, top, width, 0);
      if (!column[j - 1]) pen.rect(left, top + height, width, 0);
    }));
    for (const [colour, line] of [[paper, 4], [strokeStyle, 2]]) {
      Object.assign(pen, { strokeStyle: colour, lineWidth: line * plot.scale, lineJoin: "round" }).stroke();
    }
  }

  function fillCells(flags, wanted, fillStyle, globalAlpha) {
    Object.assign(pen, { fillStyle, globalAlpha });
    flags.forEach((column, i) => column.forEach((flag, j) => flag === wanted && pen.fillRect(...cell(i, j, flags.length, column.length))));
    pen.globalAlpha = 1;
  }

  // Where it is broken is dotted, since an action may have the colour of failure too.
  function drawExpectation({ applies, broken }, paper, ink) {
    const fail = getComputedStyle(canvas).getPropertyValue("--fail");
    const unit = Math.max(Math.round(plot.scale), 1);
    const tile = new OffscreenCanvas(10 * unit, 10 * unit).getContext("2d");
    Object.assign(tile, { fillStyle: paper }).fillRect(0, 0, 6 * unit, 6 * unit);
    Object.assign(tile, { fillStyle: fail }).fillRect(unit, unit, 4 * unit, 4 * unit);
    fillCells(applies, false, paper, 0.78);
    fillCells(broken, true, pen.createPattern(tile.canvas, "repeat"), 1);
    outline(applies, paper, ink);
    outline(broken, paper, fail);
    const [anyApplies, anyBroken] = [applies, broken].map((flags) => flags.some((column) => column.includes(true)));
    const breaksHere = isValid(state) && pointedOut.applies(state) && breaks(pointedOut, state, decide(state));
    const key = (className, text) => addKey(byId("map-legend"), "", text, className);
    key("applies", anyApplies ? "where it applies" : "it applies in no cell, with the other inputs as they are");
    if (anyBroken || breaksHere) key("breaks", anyBroken ? "where it is broken" : "broken at the ring, in less than a cell");
  }

  function circle(x, y, radius, strokeStyle, lineWidth) {
    pen.beginPath();
    pen.arc(plot.edge + x * plot.width, plot.edge + (1 - y) * plot.height, radius * plot.scale, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle, lineWidth: lineWidth * plot.scale }).stroke();
  }

  function drawRows(x, y, paper) {
    // Rows with one value would hide each other, so they are spread over its step.
    const jittered = (side, dot, turn) =>
      side.at(dot[side.n]) + ((turn % 1) - 0.5) * 0.7 * (dot[side.n] < 0 ? 1 - side.end : stepped[side.n] ? side.end / side.steps : 0);
    const { names, place } = RESULTS[shown.value];
    dots.forEach((dot, n) => {
      if (!names) return;
      circle(jittered(x, dot, n * 0.7549), x.n === y.n ? 0.5 : jittered(y, dot, n * 0.5698), 2.75, paper, 2.5);
      Object.assign(pen, { fillStyle: data.outputs[dot[places.length + place]].colour }).fill();
    });
  }

  // Takes the state to these values of the axes, if it can get there.
  function moveTo(x, y, first, second) {
    const [[moves]] = movesOver(x, y, [first], [second]);
    if (moves) makeMoves(state, moves);
  }

  canvas.onclick = ({ offsetX, offsetY }) => {
    const [x, y] = [axis(across), axis(up)];
    moveTo(x, y, x.value(share(offsetX, MARGIN, canvas.clientWidth - MARGIN)), y.value(1 - share(offsetY, MARGIN, canvas.clientHeight - MARGIN)));
    changed();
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
    changed();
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
    const scale = devicePixelRatio;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.max(Math.round(side * scale), 1));
    const edge = MARGIN * scale;
    plot = { scale, edge, width: width - 2 * edge, height: height - 2 * edge };
    Object.assign(canvas, { width, height });
    const { backgroundColor: paper, color: ink, borderTopColor: blank } = getComputedStyle(byId("policy"));
    Object.assign(pen, { fillStyle: paper }).fillRect(0, 0, width, height);
    const grids = drawDecisions(x, y, paper, blank);
    if (seen || data.table) hatch(data.table ? grids.uncovered : unseenPairs(x, y));
    pen.fillStyle = paper; // A gap sets a band apart from the range.
    if (x.end < 1) pen.fillRect(edge + x.end * plot.width - 3 * scale, 0, 3 * scale, height);
    if (y.end < 1 && x.n !== y.n) pen.fillRect(0, edge + (1 - y.end) * plot.height, width, 3 * scale);
    drawRows(x, y, paper);
    if (pointedOut) drawExpectation(grids, paper, ink);
    for (const [colour, line] of [[paper, 5], [ink, 2.5]]) circle(x.ring, x.n === y.n ? 0.5 : y.ring, 7, colour, line);
  }

  return { draw, turnTo };
}

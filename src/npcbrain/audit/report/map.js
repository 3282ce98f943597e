// The map of two inputs. `state` is the playground's, and `changed` is called when the map moves it.
function makeMap({ places, bins, stepped, detail, seen, dots }, state, changed) {
  const canvas = byId("map");
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  const MARGIN = 10; // CSS pixels around the plot, so that a dot at a range's end is whole
  let plot, labelled; // the plot's place in the canvas's own pixels; what the labels were made for
  const [across, up, shown] = ["across", "up", "shown"].map(byId);
  for (const select of [across, up]) {
    places.forEach((place, n) => select.add(new Option(data.inputs[place].name, n)));
  }
  RESULTS.forEach(({ name }, n) => shown.add(new Option(name, n)));
  up.value = Math.min(1, places.length - 1);
  across.onchange = up.onchange = shown.onchange = changed;

  // An axis of the map: shares from 0 to 1 on one side, the input's values on the other.
  function axis(select) {
    const n = Number(select.value);
    const input = data.inputs[places[n]];
    const steps = stepped[n] ? bins[n] : detail;
    return {
      n, input, steps, place: places[n],
      at: (fraction) => (stepped[n] ? (fraction * (steps - 1) + 0.5) / steps : fraction),
      value: (at) => (stepped[n] ? input.min + clamp(Math.floor(at * steps), 0, steps - 1) : valueAt(input, at)),
    };
  }

  // Labels are never cut. They wrap or stand upright, and then thin out until no two touch.
  function label(row, { n, input, steps, value }, sideways) {
    const count = stepped[n] ? steps : 5;
    const slot = (canvas.clientWidth - 2 * MARGIN) / count;
    for (let stride = 1; stride <= count; stride++) {
      row.textContent = "";
      for (let tick = 0; tick < count; tick += stride) {
        const at = stepped[n] ? (tick + 0.5) / count : tick / (count - 1);
        const textContent = valueText(input, value(at));
        const upright = sideways && input.values.length && slot < 70 && textContent.length * 8 > slot;
        const span = add(row, "span");
        add(span, "span", { textContent, className: upright ? "upright" : "" });
        span.style.setProperty("--at", at);
        span.style.setProperty("--anchor", at % 1 ? 0.5 : at);
        if (sideways && input.values.length && !upright) span.style.maxWidth = `${slot * stride - 8}px`;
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

  // Gives grids [column][row] of flags: where a designer's table leaves the state to chance, where
  // the expectation that is pointed out applies, and where it is broken.
  function drawDecisions(x, y, paper, blank) {
    const probe = [...state];
    const { name, first, names: chooses, place } = RESULTS[shown.value];
    const { colour, range } = data.outputs[first];
    const rows = x.n === y.n ? 1 : y.steps;
    const met = new Set(chooses ? dots.map((dot) => dot[places.length + place]) : []);
    const ends = (range ?? [0, 1]).map(Math.fround);
    const shades = shadesOf(colour, paper);
    const [uncovered, applies, broken] = [0, 1, 2].map(() => Array.from({ length: x.steps }, () => []));
    const blanks = new Set();
    // The outer cells stand for the range's very ends, where a rule such as `t == 0` holds.
    const middle = (k, count) => (k === 0 ? 0 : k === count - 1 ? 1 : (k + 0.5) / count);
    const ys = Array.from({ length: rows }, (_, j) => y.value(middle(j, rows)));
    for (let i = 0; i < x.steps; i++) {
      const value = x.value(middle(i, x.steps));
      let painted; // Each cell is filled up to the top, so only a change of colour costs a fill.
      for (let j = 0; j < rows; j++) {
        if (state.length > data.inputCount) state.forEach((own, n) => (probe[n] = own));
        probe[y.place] = ys[j];
        probe[x.place] = value;
        follow(probe, x.place, y.place);
        const possible = canOccur(probe, x.place) && canOccur(probe, y.place);
        const results = decide(probe);
        const [decided, valid] = [results[place], possible && isValid(probe)];
        applies[i][j] = valid && Boolean(pointedOut?.applies(probe));
        broken[i][j] = applies[i][j] && breaks(pointedOut, probe, results);
        if (chooses && valid) met.add(first + decided);
        if (!valid) blanks.add(possible ? "outside valid_when" : "cannot occur with the other inputs as they are");
        uncovered[i][j] = data.patterns && valid && !coveringRow(probe) && !isRuled();
        const fill = !valid ? blank : chooses ? data.outputs[first + decided].colour : shades[Math.round(255 * share(decided, ...ends))];
        if (fill === painted) continue;
        pen.fillStyle = painted = fill;
        const [left, top, width, height] = cell(i, j, x.steps, rows);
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
    if (blanks.size) key(blank, [...blanks].join(", or "));
    return { uncovered, applies, broken };
  }

  // [column][row], true where no row of the table has that pair of values.
  function unseenPairs(x, y) {
    const flags = seen[`${Math.min(x.n, y.n)},${Math.max(x.n, y.n)}`];
    const rows = x.n === y.n ? 1 : bins[y.n];
    const isUnseen = (i, j) => flags[x.n < y.n ? i * rows + j : (x.n === y.n ? i : j) * bins[x.n] + i] === "0";
    return Array.from({ length: bins[x.n] }, (_, i) => Array.from({ length: rows }, (_, j) => isUnseen(i, j)));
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
      side.at(dot[side.n]) + (stepped[side.n] ? (((turn % 1) - 0.5) * 0.7) / side.steps : 0);
    const { names, place } = RESULTS[shown.value];
    dots.forEach((dot, n) => {
      if (!names || dot[x.n] < 0 || dot[y.n] < 0) return;
      circle(jittered(x, dot, n * 0.7549), x.n === y.n ? 0.5 : jittered(y, dot, n * 0.5698), 2.75, paper, 2.5);
      Object.assign(pen, { fillStyle: data.outputs[dot[places.length + place]].colour }).fill();
    });
  }

  canvas.onclick = ({ offsetX, offsetY }) => {
    const [x, y] = [axis(across), axis(up)];
    state[y.place] = y.value(1 - share(offsetY, MARGIN, canvas.clientHeight - MARGIN));
    state[x.place] = x.value(share(offsetX, MARGIN, canvas.clientWidth - MARGIN));
    follow(state, x.place, y.place);
    changed();
  };

  canvas.onkeydown = (event) => {
    const move = { ArrowLeft: [across, -1], ArrowRight: [across, 1], ArrowDown: [up, -1], ArrowUp: [up, 1] }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    const { input, place } = axis(move[0]);
    state[place] = nudged(input, state[place], move[1]);
    follow(state, place);
    changed();
  };

  // Shows the two most telling of these places, and with only one, the most telling beside it.
  function turnTo(wanted) {
    const order = [...places.keys()].sort((a, b) => wanted.includes(places[b]) - wanted.includes(places[a]));
    [across.value, up.value] = [order[0], order[1] ?? order[0]];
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
    if (seen || data.patterns) hatch(seen ? unseenPairs(x, y) : grids.uncovered);
    drawRows(x, y, paper);
    if (pointedOut) drawExpectation(grids, paper, ink);
    // A number out of range is marked at its end. NaN, never and an unknown category have no place.
    const here = ({ at, input, place }) =>
      isSpecial(input, state[place]) || (input.values.length && !(state[place] in input.values)) ? NaN : at(clamp(share(state[place], input.min, input.max), 0, 1));
    for (const [colour, line] of [[paper, 5], [ink, 2.5]]) circle(here(x), x.n === y.n ? 0.5 : here(y), 7, colour, line);
  }

  return { draw, turnTo };
}

// The playground and the map. Names reach the page only as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const brain = await import(URL.createObjectURL(new Blob([data.source], { type: "text/javascript" })));
const state = [...data.start];
const outputs = new Array(brain.OUTPUTS.length);

function add(parent, tag, properties = {}, colour = "") {
  const child = parent.appendChild(Object.assign(document.createElement(tag), properties));
  if (colour) child.style.setProperty("--c", colour);
  return child;
}

const short = (number) => String(Number.isInteger(number) ? number : +number.toPrecision(3));
const share = (value, low, high) => (high > low ? (value - low) / (high - low) : 0.5);

function valueText(input, value) {
  if (input.type === "bool") return value ? "yes" : "no";
  if (input.values.length) return input.values[value];
  // Four digits of the range, so that a value near 0 takes no more room than the others.
  const decimals = 3 - Math.floor(Math.log10(input.max - input.min || 1));
  return Number.isInteger(value) ? String(value) : String(+value.toFixed(Math.min(Math.max(decimals, 0), 40)));
}

// An action's number, or the array of buttons or axes.
function decide(inputs) {
  if (brain.KIND === "actions") return brain.OUTPUTS.indexOf(brain.decide(inputs));
  return brain.decide(inputs, outputs);
}

const controls = data.inputs.map((input, place) => {
  const label = add(byId("inputs"), "label");
  add(label, "span", { textContent: input.name, title: input.name });
  const step = input.type === "float" ? "any" : 1;
  const control = input.values.length
    ? add(label, "select")
    : add(label, "input", { type: "range", min: input.min, max: input.max, step });
  input.values.forEach((name, index) => control.add(new Option(name, index)));
  control.oninput = () => {
    state[place] = Number(control.value);
    update();
  };
  return { control, readout: add(label, "b", { hidden: input.values.length > 0 }) };
});

const bars = brain.OUTPUTS.map((name, index) => {
  const bar = add(byId("scores"), "div", {}, data.colours[index]);
  add(bar, "span", { textContent: name });
  add(bar, "b");
  return bar;
});

const triers = [...document.querySelectorAll("[data-state]")].map((button) => {
  const own = JSON.parse(button.dataset.state);
  button.onclick = () => {
    state.splice(0, state.length, ...own);
    update();
  };
  return { button, own };
});

function update() {
  controls.forEach(({ control, readout }, place) => {
    control.value = state[place];
    readout.textContent = valueText(data.inputs[place], state[place]);
  });
  for (const { button, own } of triers) {
    button.ariaCurrent = own.every((value, place) => value === state[place]);
  }
  const decided = decide(state);
  const { scores, forbidden } = brain.last;
  const decision = byId("decision");
  if (brain.KIND === "actions") {
    decision.textContent = brain.OUTPUTS[decided];
    decision.style.setProperty("--c", data.colours[decided]);
  } else if (brain.KIND === "buttons") {
    decision.textContent = brain.OUTPUTS.filter((_, n) => decided[n]).join(" + ") || "no button";
  }
  decision.className = decision.textContent.length > 24 ? "long" : "";
  const scale = [Math.min(0, ...scores), Math.max(1, ...scores)];
  bars.forEach((bar, index) => {
    const axis = data.axes[index];
    const value = axis ? decided[index] : scores[index];
    // A long list scrolls, so there the best come first.
    if (!axis && bars.length > 8) bar.style.order = scores.filter((other) => other > value).length;
    bar.className = forbidden[index] ? "forbidden" : "";
    bar.style.setProperty("--share", `${100 * share(value, ...(axis ?? scale))}%`);
    bar.lastChild.textContent = axis ? short(value) : value.toFixed(2);
  });
  drawMap?.();
}

function makeMap({ places, bins, stepped, detail, seen, dots }) {
  const canvas = byId("map");
  const pen = canvas.getContext("2d");
  const { width, height } = canvas;
  const [across, up, shown] = ["across", "up", "shown"].map(byId);
  for (const select of [across, up]) {
    places.forEach((place, n) => select.add(new Option(data.inputs[place].name, n)));
  }
  brain.OUTPUTS.forEach((name, n) => shown.add(new Option(name, n)));
  up.value = Math.min(1, places.length - 1);
  across.onchange = up.onchange = shown.onchange = update;

  // An axis of the map: shares from 0 to 1 on one side, the input's values on the other.
  function axis(select) {
    const n = Number(select.value);
    const input = data.inputs[places[n]];
    const steps = stepped[n] ? bins[n] : detail;
    return {
      n, input, steps, place: places[n],
      at: (fraction) => (stepped[n] ? (fraction * (steps - 1) + 0.5) / steps : fraction),
      value(at) {
        if (stepped[n]) return input.min + Math.min(Math.floor(at * steps), steps - 1);
        const value = input.min + at * (input.max - input.min);
        return input.type === "float" ? value : Math.round(value);
      },
    };
  }

  function ticks(id, { n, input, steps, value }) {
    const each = stepped[n] && steps <= 20;
    const count = each ? steps : 5;
    const row = Object.assign(byId(id), { className: each ? "stepped" : "", textContent: "" });
    for (let tick = 0; tick < count; tick++) {
      const at = each ? (tick + 0.5) / count : tick / (count - 1);
      add(row, "span", { textContent: valueText(input, value(at)) });
    }
  }

  // Paints cell (i, j) of a grid whose origin is the bottom left corner.
  function fill(i, j, columns, rows) {
    const [left, right] = [i, i + 1].map((edge) => Math.round((edge * width) / columns));
    const [bottom, top] = [j, j + 1].map((edge) => Math.round(height - (edge * height) / rows));
    pen.fillRect(left, top, right - left, bottom - top);
  }

  function drawDecisions(x, y) {
    const probe = [...state];
    const output = Number(shown.value);
    const rows = x.n === y.n ? 1 : y.steps;
    const met = new Set(dots.map((dot) => dot.at(-1)));
    for (let i = 0; i < x.steps; i++) {
      for (let j = 0; j < rows; j++) {
        probe[y.place] = y.value((j + 0.5) / rows);
        probe[x.place] = x.value((i + 0.5) / x.steps);
        const decided = decide(probe);
        const chooses = brain.KIND === "actions";
        const level = chooses ? 0.55 : share(+decided[output], ...(data.axes[output] ?? [0, 1]));
        pen.globalAlpha = 0.08 + 0.82 * level;
        pen.fillStyle = data.colours[chooses ? decided : output];
        fill(i, j, x.steps, rows);
        if (chooses) met.add(decided);
      }
    }
    pen.globalAlpha = 1;
    const legend = Object.assign(byId("map-legend"), { textContent: "" });
    const key = (colour, text) => {
      const entry = add(legend, "span");
      add(entry, "i", {}, colour);
      entry.append(text);
    };
    if (met.size) return [...met].sort((a, b) => a - b).forEach((n) => key(data.colours[n], brain.OUTPUTS[n]));
    const [least, most] = data.axes[output]?.map(short) ?? ["released", "pressed"];
    key(`color-mix(in srgb, ${data.colours[output]} 12%, transparent)`, least);
    key(data.colours[output], most);
  }

  function drawTable(x, y, paper, ink) {
    const tile = new OffscreenCanvas(14, 14).getContext("2d");
    Object.assign(tile, { fillStyle: paper, strokeStyle: ink, lineWidth: 1.5, globalAlpha: 0.35 });
    tile.fillRect(0, 0, 14, 14);
    tile.globalAlpha = 0.22;
    tile.stroke(new Path2D("M-7 7L7-7M-7 21L21-7M7 21L21 7"));
    pen.fillStyle = pen.createPattern(tile.canvas, "repeat");
    const flags = seen[`${Math.min(x.n, y.n)},${Math.max(x.n, y.n)}`];
    const rows = x.n === y.n ? 1 : bins[y.n];
    for (let i = 0; i < bins[x.n]; i++) {
      for (let j = 0; j < rows; j++) {
        const index = x.n < y.n ? i * rows + j : (x.n === y.n ? i : j) * bins[x.n] + i;
        if (flags[index] === "0") fill(i, j, bins[x.n], rows);
      }
    }
    // Rows with one value would hide each other, so they are spread over its step.
    const spread = (side, dot, turn) =>
      side.at(dot[side.n]) + (stepped[side.n] ? (((turn % 1) - 0.5) * 0.7) / side.steps : 0);
    Object.assign(pen, { strokeStyle: paper, lineWidth: 2 });
    dots.forEach((dot, n) => {
      pen.fillStyle = data.colours[dot.at(-1)];
      circle(spread(x, dot, n * 0.7549), x.n === y.n ? 0.5 : spread(y, dot, n * 0.5698), 6);
      pen.fill();
      pen.stroke();
    });
  }

  function circle(x, y, radius) {
    pen.beginPath();
    pen.arc(x * width, (1 - y) * height, radius, 0, 2 * Math.PI);
  }

  canvas.onclick = (event) => {
    const [x, y] = [axis(across), axis(up)];
    state[y.place] = y.value(1 - event.offsetY / canvas.clientHeight);
    state[x.place] = x.value(event.offsetX / canvas.clientWidth);
    update();
  };

  return () => {
    const [x, y] = [axis(across), axis(up)];
    const theme = getComputedStyle(canvas.closest("section"));
    pen.clearRect(0, 0, width, height);
    drawDecisions(x, y);
    if (seen) drawTable(x, y, theme.backgroundColor, theme.color);
    const here = ({ at, input, place }) => at(share(state[place], input.min, input.max));
    circle(here(x), x.n === y.n ? 0.5 : here(y), 14);
    Object.assign(pen, { strokeStyle: theme.color, lineWidth: 5 }).stroke();
    ticks("across-ticks", x);
    ticks("up-ticks", y);
    if (x.n === y.n) byId("up-ticks").textContent = "";
  };
}

const drawMap = data.map ? makeMap(data.map) : null;
matchMedia("(prefers-color-scheme: dark)").onchange = update;
update();
document.body.dataset.ready = "true";

// Lanes of values over time. A lane has a `name`, and for a moment its `text` and its `value`: a
// colour or nothing, or where the lane has a `line` of some colour, a number within its `range`.

// What one result of the decision was. `of` gives a moment's results.
function resultLane(result, of, who = "") {
  const name = [who, who && RESULTS.length === 1 ? "" : result.name].filter(Boolean).join(": ");
  const [value, { colour, range }] = [(moment) => of(moment)[result.place], data.outputs[result.first]];
  if (range) return { name, value, range, line: colour, text: (moment) => amountText(value(moment)) };
  if (!result.names) return { name, value: (moment) => value(moment) && colour, text: (moment) => (value(moment) ? "down" : "up") };
  return { name, value: (moment) => data.outputs[result.first + value(moment)].colour, text: (moment) => result.names[value(moment)] };
}

// The most telling inputs, then some derived values, then the memory.
function stateLanes() {
  const lane = (input, value, line) => ({
    name: input.name, line, range: [input.min, input.max], isState: true,
    value: (moment) => (isSpecial(input, value(moment)) ? NaN : value(moment)),
    text: (moment) => valueText(input, value(moment), amountText),
  });
  const places = (remembered, line) =>
    data.lanes.filter((place) => place >= data.inputCount === remembered && (!remembered || data.inputs[place].read))
      .map((place) => lane(data.inputs[place], ({ state }) => state[place], line));
  const derived = data.derived.slice(0, 4).map((each) => lane(each, ({ state }) => each.of(state), "--dim"));
  return [...places(false, "--dim"), ...derived, ...places(true, "--accent")];
}

// Draws moments `from` to `from + count` over the whole of a canvas.
function drawLane(canvas, lane, moments, from, count) {
  const scale = devicePixelRatio;
  const pen = penOf(canvas);
  const { width, height } = canvas;
  const style = getComputedStyle(canvas);
  const paint = (colour) => (colour.startsWith("--") ? style.getPropertyValue(colour) : colour);
  const shown = moments.slice(from, from + count);
  const values = shown.map(lane.value);
  const edge = (n) => Math.round((n * width) / count);
  const bar = (n, top) => pen.fillRect(edge(n), top, Math.max(edge(n + 1) - edge(n), 1), height - top);
  if (lane.line) {
    // A memory, or the game, may run past the range that the table had.
    const known = [...lane.range, ...values.filter(Number.isFinite)];
    const [low, high] = [Math.min(...known), Math.max(...known)];
    Object.assign(pen, { fillStyle: paint(lane.line), strokeStyle: paint(lane.line), lineWidth: 1.5 * scale, globalAlpha: 0.16 });
    values.forEach((value, n) => {
      if (!Number.isFinite(value)) return;
      const y = height - scale - share(value, low, high) * (height - 2 * scale);
      pen[Number.isFinite(values[n - 1]) && !shown[n].starts ? "lineTo" : "moveTo"](edge(n), y);
      pen.lineTo(edge(n + 1), y);
      if (edge(n + 1) > edge(n)) bar(n, y);
    });
    Object.assign(pen, { globalAlpha: 1 }).stroke();
  } else {
    // Where several moments share a pixel, each colours it a little.
    pen.globalAlpha = clamp((1.5 * width) / count, 0.1, 1);
    values.forEach((colour, n) => {
      if (!colour) return;
      pen.fillStyle = paint(colour);
      bar(n, 0);
    });
  }
  Object.assign(pen, { globalAlpha: 1, fillStyle: paint("--card") });
  shown.forEach((moment, n) => n && moment.starts && pen.fillRect(edge(n) - scale, 0, 2 * scale, height));
}

// Fills a section's `.lanes` and its legend. `pick` gets the number of a moment that is clicked.
function makeTimeline(section, lanes, moments, pick) {
  const parent = section.querySelector(".lanes");
  let [from, count, current] = [0, 1, -1];
  const rows = lanes.map((lane, n) => {
    const row = add(parent, "div", { className: lane.opens || (lane.isState && !lanes[n - 1].isState) ? "opens" : "" });
    add(row, "span", { textContent: lane.name });
    const canvas = add(add(row, "p"), "canvas", { ariaHidden: true });
    canvas.onclick = ({ offsetX }) => pick(from + Math.floor((offsetX / canvas.clientWidth) * count));
    return { lane, canvas, figure: add(row, "b") };
  });
  for (const { first, names } of RESULTS) {
    names?.slice(0, 30).forEach((name, n) => addKey(section.querySelector(".legend"), data.outputs[first + n].colour, name));
  }
  const draw = () => rows.forEach(({ lane, canvas, figure }) => {
    drawLane(canvas, lane, moments, from, count);
    figure.textContent = moments[current] ? lane.text(moments[current]) : "";
  });
  painters.push(draw);
  // Shows `wanted` moments, among them the current one.
  return (now, wanted) => {
    const moved = wanted !== count || now < from || now >= from + wanted;
    if (moved) from = clamp(now - Math.floor(wanted / 2), 0, Math.max(moments.length - wanted, 0));
    [current, count] = [now, wanted];
    parent.style.setProperty("--at", now < 0 ? -9 : (now - from + 0.5) / count);
    draw();
  };
}

// A button that calls `tick` again and again, until it is pressed once more or that gives false.
function makePlayer(button, tick, interval) {
  let timer;
  const stop = () => {
    timer = clearInterval(timer);
    button.textContent = "Play";
  };
  button.onclick = () => {
    if (timer) return stop();
    button.textContent = "Pause";
    timer = setInterval(() => tick() === false && stop(), interval);
  };
  return stop;
}

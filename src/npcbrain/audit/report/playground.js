// The playground: a state, its controls, and what the exported code says of it.
const state = readState(data.start);
const watchers = []; // called after each change of the state

const controls = data.inputs.map((input, place) => {
  const row = add(byId("inputs"), "div", { className: input.name.length > 11 ? "long" : "" });
  const id = `input-${place}`;
  add(row, "label", { textContent: input.name, htmlFor: id });
  const set = (value) => {
    state[place] = value;
    update();
  };
  let slider, box;
  if (input.values.length) {
    box = add(row, "select", { id, onchange: () => set(Number(box.value)) });
    input.values.forEach((name, index) => box.add(new Option(name, index)));
    box.add(new Option("(unknown)", -1));
  } else {
    // The slider is no stop for the keyboard, since the arrow keys do the same in the box.
    const step = input.type === "float" ? "any" : 1;
    slider = add(row, "input", { type: "range", min: input.min, max: input.max, step, tabIndex: -1, ariaLabel: input.name });
    slider.oninput = () => set(valueAt(input, share(+slider.value, input.min, input.max)));
    box = add(row, "input", { id, type: "text", spellcheck: false, autocomplete: "off" });
    box.oninput = () => {
      state[place] = readValue(input, box.value) ?? state[place];
      update(box);
    };
    box.onkeydown = (event) => {
      const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      set(nudged(input, state[place], direction));
    };
  }
  const remark = add(row, "small", { id: `${id}-remark` });
  box.setAttribute("aria-describedby", remark.id);
  return { slider, box, remark };
});

byId("paste").oninput = ({ target }) => {
  const message = Object.assign(byId("pasted"), { textContent: "", className: "dim" });
  if (!target.value.trim()) return;
  try {
    const found = readPasted(target.value);
    found.forEach(([value], place) => (state[place] = value));
    const kept = NAMES.filter((_, place) => !found.has(place));
    const unknown = [...found].filter(([place, [value]]) => value < 0 && data.inputs[place].values.length);
    message.textContent = `Read ${found.size} of ${NAMES.length} inputs.`
      + (kept.length ? ` Unchanged: ${kept.slice(0, 6).join(", ")}${kept[6] ? ", …" : "."}` : "")
      + unknown.map(([place, [, given]]) => ` ${NAMES[place]} has no value “${given}”.`).join("");
    update();
  } catch (error) {
    Object.assign(message, { textContent: `Not read. ${error.message}`, className: "fail" });
  }
};

const bars = brain.OUTPUTS.map((name, index) => {
  const bar = add(byId("scores"), "div", {}, data.colours[index]);
  add(bar, "span", { textContent: name });
  return { bar, figure: add(bar, "b"), remark: add(bar, "small") };
});

// What becomes of a value on its way to the net, and whether that is a fault.
function remarkOn(input, value) {
  const [held, low, high] = [value, input.min, input.max].map(Math.fround);
  if (input.values.length) {
    const name = input.values[value];
    return name ? [name.length > 16 ? name : ""] : ["none of its values", "warn"]; // A list cuts long names.
  }
  if (Number.isNaN(held)) return ["not a number", "warn"];
  if (held < low || held > high) {
    const end = numberText(held < low ? low : high);
    return [`${held < low ? "below" : "above"} its range${data.clamps ? ": the net sees" : ", which ends at"} ${end}`, "warn"];
  }
  return [held === value || +numberText(value) === value ? "" : `${numberText(value)} as a 32-bit float`];
}

function showInputs(typing) {
  controls.forEach(({ slider, box, remark }, place) => {
    const [input, value] = [data.inputs[place], state[place]];
    if (!slider) {
      box.value = value in input.values ? value : -1;
    } else {
      slider.value = clamp(value, input.min, input.max);
      // Digits that a 32-bit float drops stay in the box, and the remark gives what is left.
      if (box !== typing) box.value = Math.fround(value) === value || Number.isNaN(value) ? valueText(input, value) : String(value);
      box.style.width = `${Math.max(box.value.length + 3, 9)}ch`;
    }
    const unread = box === typing && readValue(input, box.value) === undefined;
    const [text, level = "dim"] = unread ? [`needs a number; still ${valueText(input, value)}`, "fail"] : remarkOn(input, value);
    box.ariaInvalid = unread;
    Object.assign(remark, { textContent: text, className: level });
  });
}

function showStatus() {
  const { inRange, fellBack } = brain.last;
  const list = Object.assign(byId("status"), { textContent: "" });
  const line = (name, value, isUsual, about) => {
    const item = add(list, "li", { className: isUsual ? "ok" : "warn" });
    add(item, "b", { textContent: `${name}: ${value}` });
    item.append(` ${about}`);
  };
  const outside = controls.flatMap(({ remark }, place) => (remark.className === "warn" ? NAMES[place] : []));
  line("in_range", inRange, inRange, outside.slice(0, 3).join(", ") + (outside[3] ? ", …" : ""));
  line("fell_back", fellBack, !fellBack, `the fallback is ${data.fallback}`);
  if (data.validWhen) line("valid_when", isValid(state), isValid(state), data.validWhen.text);
}

function showDecision(decided) {
  const taken = brain.KIND === "actions" ? [decided] : brain.OUTPUTS.flatMap((_, n) => (decided[n] ? n : []));
  const text = brain.KIND === "axes" ? "" : taken.map((n) => brain.OUTPUTS[n]).join(" + ") || "no button";
  const bands = taken.map((n, k) => `${data.colours[n]} ${(100 * k) / taken.length}% ${(100 * (k + 1)) / taken.length}%`);
  const decision = Object.assign(byId("decision"), { textContent: text, className: text.length > 20 ? "long" : "" });
  decision.style.setProperty("--paint", `linear-gradient(90deg, ${bands.join() || "var(--line) 0 100%"})`);
}

function showScores(decided) {
  const { scores, forbidden } = brain.last;
  const scale = [Math.min(0, ...scores), Math.max(1, ...scores)];
  bars.forEach(({ bar, figure, remark }, index) => {
    const [axis, threshold] = [data.axes[index], data.thresholds[index]];
    const value = axis ? decided[index] : scores[index];
    // A long list scrolls, so there the best come first.
    if (!axis && bars.length > 8) bar.style.order = scores.filter((other) => other > value).length;
    bar.className = forbidden[index] ? "forbidden" : "";
    bar.style.setProperty("--share", `${100 * share(value, ...(axis ?? scale))}%`);
    figure.textContent = axis ? numberText(value) : value.toFixed(3);
    const fitted = data.fitted.includes(brain.OUTPUTS[index]) ? " (fitted)" : "";
    const cut = threshold ? `down above ${+threshold.toPrecision(3)}${fitted}` : "";
    remark.textContent = forbidden[index] ? `ruled out: requires ${data.requires[index]}` : cut;
  });
}

// `typing` is the box that the user is writing in, which is left as it is.
function update(typing) {
  showInputs(typing);
  const decided = decide(state);
  showDecision(decided);
  showStatus();
  showScores(decided);
  watchers.forEach((watcher) => watcher());
}

if (data.map) {
  const drawMap = makeMap(data.map, state, () => update());
  watchers.push(drawMap);
  onresize = matchMedia("(prefers-color-scheme: dark)").onchange = drawMap;
}

// The playground: a state, its controls, and what the exported code says of it.
const state = readState(data.start);
const watchers = []; // called after each change of the state, with the table's row whose turn it is

function load(values) {
  state.splice(0, state.length, ...values);
  update(document.activeElement); // Someone may be typing while time plays.
}

for (const [id, names] of [["inputs", NAMES], ["scores", brain.OUTPUTS]]) {
  byId(id).style.setProperty("--letters", Math.max(...names.map((name) => name.length)));
}

const controls = data.inputs.map((input, place) => {
  if (place === data.inputCount) add(byId("inputs"), "h3", { textContent: "What it remembers" });
  const hidden = place >= data.inputCount && !input.read; // It only feeds another memory.
  const row = add(byId("inputs"), "div", { hidden });
  const id = `input-${place}`;
  add(row, "label", { textContent: input.name, htmlFor: id });
  if (place === data.clock) add(row.firstChild, "em", { className: "tag", textContent: "clock" });
  const set = (value, typing) => {
    state[place] = value;
    follow(state, place);
    update(typing);
  };
  let slider, box, toggle;
  if (input.values.length) {
    box = add(row, "select", { id, onchange: () => set(Number(box.value)) });
    input.values.forEach((name, index) => box.add(new Option(name, index)));
    box.add(new Option(input.special === "none" ? "(none yet)" : "(unknown)", -1));
    if (input.special === "absent") box.add(new Option("(absent)", NaN));
  } else {
    // The slider is no stop for the keyboard, since the arrow keys do the same in the box.
    const step = input.type === "float" ? "any" : 1;
    slider = add(row, "input", { type: "range", min: input.min, max: input.max, step, tabIndex: -1, ariaLabel: input.name });
    slider.oninput = () => set(valueAt(input, share(+slider.value, input.min, input.max)));
    if (input.special) {
      toggle = add(row, "button", { className: "toggle", textContent: input.special, ariaLabel: `${input.name} is ${input.special}` });
      toggle.onclick = () => (isSpecial(input, state[place]) ? slider.oninput() : set(SPECIAL[input.special]));
    }
    box = add(row, "input", { id, type: "text", spellcheck: false, autocomplete: "off" });
    box.oninput = () => set(readValue(input, box.value) ?? state[place], box);
    box.onkeydown = (event) => {
      const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      set(nudged(input, state[place], direction));
    };
  }
  const remark = add(row, "small", { id: `${id}-remark` });
  box.setAttribute("aria-describedby", remark.id);
  return { slider, box, toggle, remark };
});

// A list's items stand below it, each with a button that removes it.
const listControls = data.lists.map(({ length, first, size, max }) => {
  const [row, name] = [controls[length].box.parentNode, NAMES[length]];
  const count = () => clamp(Math.floor(state[length]) || 0, 0, max);
  const resize = (by) => {
    state[length] = count() + by;
    follow(state, length);
    update();
  };
  controls[length].slider.hidden = controls[length].box.hidden = true;
  const adder = add(row, "button", { className: "toggle", textContent: "add an item", ariaLabel: `add an item to ${name}` });
  adder.onclick = () => {
    for (let at = first + count() * size, n = 0; n < size; n++) state[at + n] = valueAt(data.inputs[at + n], 0.5);
    resize(1);
  };
  const items = Array.from({ length: max }, (_, item) => {
    const [box, start] = [document.createElement("section"), first + item * size];
    const title = add(box, "h3", { textContent: `${name}.${item} ` });
    add(title, "button", { className: "toggle", textContent: "remove", ariaLabel: `remove ${name}.${item}` }).onclick = () => {
      state.copyWithin(start, start + size, first + max * size);
      resize(-1);
    };
    for (let place = start; place < start + size; place++) {
      box.appendChild(controls[place].box.parentNode).firstChild.textContent = NAMES[place].slice(title.firstChild.length);
    }
    return box;
  });
  row.after(...items);
  return () => {
    items.forEach((box, item) => (box.hidden = item >= count()));
    adder.disabled = count() === max;
  };
});

const derivedFigures = data.derived.map(({ name }) => {
  const pair = add(byId("derived"), "div");
  add(pair, "dt", { textContent: name });
  return add(pair, "dd");
});

byId("paste").oninput = ({ target }) => {
  const message = Object.assign(byId("pasted"), { textContent: "", className: "dim" });
  if (!target.value.trim()) return;
  try {
    const found = readPasted(target.value);
    found.forEach(([value], place) => (state[place] = value));
    follow(state, ...found.keys());
    const kept = NAMES.filter((_, place) => !found.has(place) && !controls[place].box.closest("[hidden]"));
    const unknown = [...found].filter(([place, [value]]) => value < 0 && data.inputs[place].values.length && data.inputs[place].special !== "none");
    message.textContent = `Read ${found.size} of ${found.size + kept.length} inputs.`
      + (kept.length ? ` Unchanged: ${kept.slice(0, 6).join(", ")}${kept[6] ? ", …" : "."}` : "")
      + unknown.map(([place, [, given]]) => ` ${NAMES[place]} has no value “${given}”.`).join("");
    update();
  } catch (error) {
    Object.assign(message, { textContent: `Not read. ${error.message}`, className: "fail" });
  }
};

const bars = brain.OUTPUTS.map((name, index) => {
  const bar = add(byId("scores"), "div", {}, data.outputs[index].colour);
  add(bar, "span", { textContent: name });
  return { bar, figure: add(bar, "b"), remark: add(bar, "small"), rule: add(byId("scores"), "small") };
});

// What becomes of a value on its way to the net, and whether that is a fault.
function remarkOn(input, value) {
  const [held, low, high] = [value, ...input.limits].map(Math.fround);
  if (!canOccur(state, data.inputs.indexOf(input))) return ["cannot occur together with the values above", "note"];
  if (isSpecial(input, value)) return [""];
  if (input.values.length) {
    const name = input.values[value];
    return name ? [name.length > 16 ? name : ""] : ["none of its values", "warn"]; // A list cuts long names.
  }
  if (Number.isNaN(held)) return ["not a number", "warn"];
  if (input === data.inputs[data.clock]) return [""];
  if ((held < low || held > high) && (input.net || input.bounded)) {
    const [end, seen] = [numberText(held < low ? low : high), input.net && (data.clamps || !input.bounded)];
    return [`${held < low ? "below" : "above"} its range${seen ? ": the net sees" : ", which ends at"} ${end}`, input.bounded ? "warn" : "dim"];
  }
  return [held === value || +numberText(value) === value ? "" : `${numberText(value)} as a 32-bit float`];
}

function showInputs(typing) {
  controls.forEach(({ slider, box, toggle, remark }, place) => {
    const [input, value] = [data.inputs[place], state[place]];
    if (!slider) {
      box.value = value in input.values || isSpecial(input, value) ? value : -1;
    } else {
      if (toggle) toggle.ariaPressed = isSpecial(input, value);
      if (!isSpecial(input, value)) slider.value = clamp(value, input.min, input.max);
      // Digits that a 32-bit float drops stay in the box, and the remark gives what is left.
      if (box !== typing) box.value = Math.fround(value) === value || Number.isNaN(value) ? valueText(input, value) : String(value);
      box.style.width = `${Math.max(box.value.length + 3, 9)}ch`;
    }
    const unread = box === typing && readValue(input, box.value) === undefined;
    const [text, level = "dim"] = unread ? [`needs a number; still ${valueText(input, value)}`, "fail"] : remarkOn(input, value);
    box.ariaInvalid = unread;
    Object.assign(remark, { textContent: text, className: level });
  });
  listControls.forEach((show) => show());
  data.derived.forEach((each, n) => (derivedFigures[n].textContent = valueText(each, each.of(state), amountText)));
}

function showStatus(decided, { row, isOpen }) {
  const { inRange, fellBack, insisted } = brain.last;
  const list = Object.assign(byId("status"), { textContent: "" });
  const line = (name, value, isUsual, about, otherwise = "warn") => {
    const item = add(list, "li", { className: isUsual ? "ok" : otherwise });
    add(item, "b", { textContent: `${name}: ${value}` });
    item.append(` ${about}`);
  };
  brain.OUTPUTS.forEach((name, n) => {
    const rule = insisted[n] && data.always.find(({ then, holds }) => then === n && holds(state));
    if (rule?.lasts) line("goes on", name, true, "until it is finished");
    else if (rule) line("always", name, true, `when ${rule.text}`);
  });
  const byNet = data.table && RESULTS.some(isOpen);
  if (row) line("row", row.place, true, `says ${row.then}${byNet ? ", so the net chooses" : ""}`);
  else if (byNet || (data.table && fellBack)) line("row", "none", false, byNet ? "so the net chooses" : "so the fallback is taken");
  for (const each of isValid(state) ? data.expectations : []) {
    if (!each.applies(state)) continue;
    const broken = breaks(each, state, decided);
    if (broken || each === pointedOut) line("expectation", broken ? "broken" : "met", !broken, each.title, "fail");
  }
  const outside = controls.flatMap(({ remark }, place) => (remark.className === "warn" && !remark.closest("[hidden]") ? NAMES[place] : []));
  line("in_range", inRange, inRange, outside.slice(0, 3).join(", ") + (outside[3] ? ", …" : ""));
  line("fell_back", fellBack, !fellBack, `the fallback is ${data.fallback}`);
  if (data.validWhen) line("valid_when", isValid(state), isValid(state), data.validWhen.text);
}

function showDecision(decided, { chances }) {
  const parts = RESULTS.flatMap(({ name, first, names, place }) => {
    const drawn = chances(RESULTS[place]).map(([n, chance]) => `${names?.[n - first] ?? name}\u00a0${percentText(chance)}`);
    if (names) return (name === "action" || RESULTS[place].of !== null ? "" : `${name}\u00a0`) + (drawn.join(" / ") || names[decided[place]]);
    if (drawn.length) return drawn;
    return data.outputs[first].range ? `${name}\u00a0${amountText(decided[place])}` : decided[place] ? name : [];
  });
  const text = brain.KIND === "axes" ? "" : parts.join(brain.KIND === "mixed" ? ", " : " + ") || "no button";
  const decision = Object.assign(byId("decision"), { textContent: text, className: text.length > 20 ? "long" : "" });
  decision.style.setProperty("--paint", paintOf(decided));
}

function showScores(decided, { isOpen }) {
  const { scores, forbidden } = brain.last;
  const plain = scores.filter((_, n) => !data.outputs[n].range);
  const scale = [Math.min(0, ...plain), Math.max(1, ...plain)];
  bars.forEach(({ bar, figure, remark, rule }, index) => {
    const { range: axis, threshold, isFitted, result, requires } = data.outputs[index];
    const value = axis ? decided[result] : scores[index];
    const taken = isTaken(index, decided);
    const { of: list, first } = RESULTS[result];
    bar.hidden = rule.hidden = list !== null && !taken && (index - first + 1 > state[list] || brain.OUTPUTS[index].endsWith(".none"));
    bar.className = forbidden[index] ? "forbidden" : taken ? "taken" : "";
    // A long list scrolls, so there what is taken comes first, and in one set of actions the best next.
    const rank = brain.KIND !== "mixed" && !axis ? scores.filter((other) => other > value).length : 0;
    if (bars.length > 8 && !data.lists.length) bar.style.order = taken ? -1 : rank;
    bar.style.setProperty("--share", `${100 * share(value, ...(axis ?? scale))}%`);
    const isChance = isProgram && !isOpen(RESULTS[result]);
    figure.textContent = axis ? numberText(value) : isChance ? percentText(value) : value.toFixed(3);
    const cut = threshold && !isChance ? `down above ${+threshold.toPrecision(3)}${isFitted ? " (fitted)" : ""}` : "";
    remark.textContent = brain.last.insisted[index] ? "by a rule" : cut;
    rule.textContent = forbidden[index] ? `${brain.OUTPUTS[index]} is ruled out: it requires ${requires}` : "";
  });
}

// `typing` is the box that the user is writing in, which is left as it is.
function update(typing) {
  showInputs(typing);
  const decided = decide(state);
  const turn = turnIn(state, decided);
  for (const show of [showDecision, showStatus, showScores]) show(decided, turn);
  watchers.forEach((watcher) => watcher(turn.row));
}

const map = data.map && makeMap(data.map);
if (map) {
  watchers.push(map.draw);
  painters.push(map.draw);
}
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => painters.forEach((paint) => paint());

// The list of a table's rows. Of a long one: its start, the rows that never decide, and the one in play.
if (data.table) {
  const [body, more] = ["tbody", "button"].map((tag) => byId("rows").querySelector(tag));
  let most = 40;
  const idle = ROWS.filter((row) => row.idle).slice(0, most);
  const lineOf = ({ line, when, then, share, idle }) => {
    const element = document.createElement("tr");
    add(element, "th", { scope: "row", textContent: line });
    add(add(element, "td", { textContent: when }), "small", { className: "warn", textContent: idle ? `Never decides: ${idle}.` : "" });
    add(element, "td", { textContent: then });
    add(element, "td", { textContent: idle ? "none" : share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%` });
    return element;
  };
  more.onclick = () => {
    most = Infinity;
    update();
  };
  watchers.push((turn) => {
    const rows = ROWS.filter((row, n) => n < most || idle.includes(row) || row === turn);
    rows.forEach((row) => ((row.element ??= lineOf(row)).ariaCurrent = row === turn));
    if (rows.some((row, n) => body.children[n] !== row.element) || body.children[rows.length]) body.replaceChildren(...rows.map((row) => row.element));
    more.hidden = rows.length === ROWS.length;
  });
}

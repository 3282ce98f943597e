// Values as text and back, and what all parts of the page share.
// Names reach the page only as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent, (_, value) => (value?.tree ? compile(value.tree) : value));
const moduleOf = (source) => import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
const brain = await moduleOf(data.source);

function add(parent, tag, properties = {}, colour = "") {
  const child = parent.appendChild(Object.assign(document.createElement(tag), properties));
  if (colour) child.style.setProperty("--c", colour);
  return child;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const share = (value, low, high) => (high > low ? (value - low) / (high - low) : 0.5);
const fold = (name) => name.trim().replace(/\s+/g, " ").toLowerCase();
const readState = (text) => text.slice(1, -1).split(",").map(Number); // JSON would refuse NaN.

const same = (a, b) => a === b || Object.is(Math.fround(a), Math.fround(b));
const painters = []; // called when the window's size or colours change

function addKey(legend, colour, text, className = "") {
  const entry = add(legend, "span");
  add(entry, "i", { className }, colour);
  entry.append(text);
}

// Each number of a decision: a set of actions with their `names`, a button or an axis.
const RESULTS = data.results;

// A CSS image with a band for each action that is taken and each button that is down.
function paintOf(decided, results = RESULTS) {
  const taken = data.outputs.filter(({ result }, n) => results.includes(RESULTS[result]) && isTaken(n, decided));
  const bands = taken.map(({ colour }, n) => `${colour} ${(100 * n) / taken.length}% ${(100 * (n + 1)) / taken.length}%`);
  return `linear-gradient(90deg, ${bands.join() || "var(--line) 0 100%"})`;
}

// A pick of no item is -1, which here is its last output.
const numbered = (results) => results.map((x, n) => (x < 0 && RESULTS[n].names ? RESULTS[n].names.length - 1 : Number(x)));

// A module's results for a whole state, or a character's for the inputs of its next moment.
// Without a character, a row that draws gives its likeliest outcome.
function decide(values, who = brain, options) {
  const ask = who.decide ?? who.likeliest;
  return brain.KIND === "actions" ? [brain.OUTPUTS.indexOf(ask(values, options))] : numbered(ask(values, [], options));
}

// Sizes a canvas to its box, in the screen's own pixels, and gives its pen.
function penOf(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.max(Math.round(side * devicePixelRatio), 1));
  return Object.assign(canvas, { width, height }).getContext("2d", { willReadFrequently: true });
}

// Beside its range, a value can be absent; a `since` never, and a previous action none.
const NEVER = Math.fround(1e38);
const SPECIAL = { absent: NaN, never: NEVER, none: -1 };
const isSpecial = (input, value) => Boolean(input.special) && same(value, SPECIAL[input.special]);

// The index of an exact match, or else of the only match in another letter case; -1 for none.
function findName(name, names) {
  if (names.includes(name)) return names.indexOf(name);
  const folded = names.map(fold);
  const index = folded.indexOf(fold(name));
  return index === folded.lastIndexOf(fold(name)) ? index : -1;
}

// The shortest text that reads back as the same 32-bit float, which is what the brain is given.
function numberText(number) {
  const held = Math.fround(number);
  if (!Number.isFinite(held) || (Number.isInteger(held) && Math.abs(held) < 1e15)) return String(held);
  let digits = 1;
  while (Math.fround(held.toPrecision(digits)) !== held) digits++;
  return String(+held.toPrecision(digits));
}

const amountText = (number) => (Math.abs(number) >= 1000 ? numberText(Math.round(number)) : String(+number.toPrecision(3)));

const percentText = (chance) => `${+(100 * chance).toPrecision(4)}%`;

function valueText(input, value, spell = numberText) {
  if (isSpecial(input, value)) return input.special;
  if (input.type === "bool" && (value === 0 || value === 1)) return value ? "yes" : "no";
  return input.values[value] ?? spell(value);
}

const WORDS = new Map(Object.entries({
  true: 1, yes: 1, false: 0, no: 0, nan: NaN, "-nan": NaN,
  inf: Infinity, infinity: Infinity, "-inf": -Infinity, "-infinity": -Infinity,
}));

// A value as a person or a log writes it. An unknown category is -1, and nonsense is undefined.
function readValue(input, text) {
  const words = input.special === "absent" ? ["", "absent", "nan", "nil", "null", "none"] : [input.special];
  if (words.includes(fold(text)) && findName(text, input.values) < 0) return SPECIAL[input.special];
  if (input.values.length) {
    const index = findName(text, input.values);
    return index < 0 && text.trim() ? input.values.findIndex((name) => +name === +text) : index;
  }
  const word = fold(text).replace("−", "-").replace(/^\+/, "");
  if (WORDS.has(word)) return WORDS.get(word);
  if (/^-?[1-9]\d{0,2},\d{3}(?!\d)/.test(word)) return undefined; // Is 1,200 over a thousand, or under 2?
  const [, number, end] = /^(-?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?(%|f)?$/.exec(word) ?? [];
  return number && number.replace(",", ".") / (end === "%" ? 100 : 1);
}

// To four digits of the input's range.
function rounded(input, value) {
  const step = input.type === "float" ? 10 ** (Math.floor(Math.log10(input.max - input.min)) - 3) : 1;
  return step ? +(Math.round(value / step) * step).toPrecision(15) : value;
}

// The value at a share of an input's range.
function valueAt(input, at) {
  const span = input.max - input.min;
  if (at <= 0 || at >= 1 || !span) return at < 1 ? input.min : input.max;
  return clamp(rounded(input, input.min + at * span), input.min, input.max);
}

// One press of an arrow key further: a fortieth of the range, and at least one whole value.
function nudged(input, value, direction) {
  const span = input.max - input.min;
  const stride = input.type === "float" ? 1 / 40 : Math.ceil(span / 40) / span;
  return valueAt(input, clamp(share(value, input.min, input.max) || 0, 0, 1) + direction * stride);
}

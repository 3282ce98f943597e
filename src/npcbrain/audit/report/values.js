// Values as text and back, and what all parts of the page share.
// Names reach the page only as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const brain = await import(URL.createObjectURL(new Blob([data.source], { type: "text/javascript" })));

function add(parent, tag, properties = {}, colour = "") {
  const child = parent.appendChild(Object.assign(document.createElement(tag), properties));
  if (colour) child.style.setProperty("--c", colour);
  return child;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const share = (value, low, high) => (high > low ? (value - low) / (high - low) : 0.5);
const fold = (name) => name.trim().replace(/\s+/g, " ").toLowerCase();
const readState = (text) => text.slice(1, -1).split(",").map(Number); // JSON would refuse NaN.

// An action's number, or the buttons or axes.
function decide(inputs) {
  return brain.KIND === "actions" ? brain.OUTPUTS.indexOf(brain.decide(inputs)) : brain.decide(inputs, []);
}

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

function valueText(input, value) {
  if (input.type === "bool" && (value === 0 || value === 1)) return value ? "yes" : "no";
  return input.values[value] ?? numberText(value);
}

const WORDS = new Map(Object.entries({
  true: 1, yes: 1, false: 0, no: 0, nan: NaN, "-nan": NaN,
  inf: Infinity, infinity: Infinity, "-inf": -Infinity, "-infinity": -Infinity,
}));

// A value as a person or a log writes it. An unknown category is -1, and nonsense is undefined.
function readValue(input, text) {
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

// The value at a share of an input's range, to four digits of that range.
function valueAt(input, at) {
  const span = input.max - input.min;
  if (at <= 0 || at >= 1 || !span) return at < 1 ? input.min : input.max;
  const step = input.type === "float" ? 10 ** (Math.floor(Math.log10(span)) - 3) : 1;
  return clamp(+(Math.round((input.min + at * span) / step) * step).toPrecision(15), input.min, input.max);
}

// One press of an arrow key further: a fortieth of the range, and at least one whole value.
function nudged(input, value, direction) {
  const span = input.max - input.min;
  const stride = input.type === "float" ? 1 / 40 : Math.ceil(span / 40) / span;
  return valueAt(input, clamp(share(value, input.min, input.max) || 0, 0, 1) + direction * stride);
}

const OPERATORS = {
  "+": (a, b) => Math.fround(a + b), "-": (a, b) => Math.fround(a - b), "*": (a, b) => Math.fround(a * b),
  "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b,
  "==": (a, b) => a === b, "!=": (a, b) => a !== b, and: (a, b) => a && b, or: (a, b) => a || b,
};

// The export leaves `valid_when` out, so its tree is worked out here, as brain/expressions/tree.py does.
function evaluate({ op, args, index, value }, state) {
  if (op === "input" || op === "number") return Math.fround(value ?? state[index]);
  const values = args.map((arg) => evaluate(arg, state));
  return op === "not" ? !values[0] : values.reduce(OPERATORS[op]);
}

const isValid = (state) => !data.validWhen || evaluate(data.validWhen.tree, state);

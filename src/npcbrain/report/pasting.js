// A state pasted from a log. Each reader gives [name, text] pairs, or nothing if the text is not its kind.
const NAMES = data.inputs.map((input) => input.name);
const QUOTED = String.raw`"(?:[^"]|"")*"|'[^']*'`;
const VECTOR = String.raw`\w*[(\[{<][^()\[\]{}<>]*[)\]}>]`;

const anyOf = (texts) =>
  [...new Set(texts)].sort((a, b) => b.length - a.length).map((text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("|");
const unquoted = (text) => text.trim().replace(/^(["'])(.*)\1$/s, "$2").replaceAll('""', '"');
const hasSign = (text) => /[=:]/.test(text.replace(new RegExp(anyOf(NAMES), "g"), "")); // `since(a == b)` has none
const stem = (name) => name.replace(/(\.\w+|\[\d+\])$/, ""); // `pos` of `pos.x`

// Where a name is that of a vector, its numbers go to the inputs that it was split into.
function spread(name, text) {
  const parts = findName(name, NAMES) < 0 ? NAMES.filter((own) => fold(stem(own)) === fold(name)) : [];
  if (parts.length && ["", "null"].includes(text)) return parts.map((own) => [own, ""]);
  const numbers = text.replace(/^\w+(?=\()/, "").match(/-?\d*\.?\d+(e[-+]?\d+)?/gi) ?? [];
  return parts.length && parts.length === numbers.length ? parts.map((own, n) => [own, numbers[n]]) : [[name, text]];
}

function fromJson(text) {
  let parsed;
  try {
    parsed = JSON.parse(text.replace(/,$/, ""));
  } catch {
    return undefined;
  }
  const isNested = (value) => typeof value === "object" && value !== null;
  const isList = (name) => data.lists.some(({ length }) => NAMES[length] === name);
  const flat = (value, name) =>
    isList(name) && Array.isArray(value) ? [[name, `${value.length}`], ...value.flatMap((item, n) => flat(isNested(item) ? item : { value: item }, `${name}.${n}`))] :
    isNested(value) && !(name && Array.isArray(value) && !value.some(isNested))
      ? Object.entries(value).flatMap(([key, inner]) => flat(inner, name ? `${name}.${key}` : key))
      : spread(name, String(value));
  if (Array.isArray(parsed) && !parsed.some(isNested)) return fromCells(parsed.map(String));
  return isNested(parsed) ? flat(Array.isArray(parsed) ? parsed[0] : parsed, "") : undefined;
}

// `health=2 gun=yes`, `health: 2, gun: yes` or the audit's `health 2, gun 1`, amid other text.
function fromPairs(text) {
  const values = anyOf(data.inputs.flatMap((input) => input.values));
  const value = String.raw`${QUOTED}|${values && `(?:${values})(?=[\\s,;)}]|$)|`}${VECTOR}|[^\s,;)}\]]+(?:,\d+\b)?`;
  const sign = hasSign(text) ? String.raw`\s*[=:]\s*` : " +";
  const names = anyOf([...NAMES, ...NAMES.map(stem).filter(Boolean)]);
  const pair = new RegExp(String.raw`(?<![^\s,;|{(\["'])(${names})["']?${sign}(${value})`, "giu");
  const pairs = [...text.matchAll(pair)].flatMap(([, name, given]) => spread(name, unquoted(given)));
  return pairs.length ? pairs : undefined;
}

// Cells in the order of the inputs, or in that of the table's columns.
function fromCells(cells, header) {
  const orders = header ? [header] : [NAMES, NAMES.slice(0, data.inputCount), data.columns, data.columns.map(stem).filter((s, n, all) => s !== all[n - 1])];
  const names = orders.find((order) => order.length === cells.length);
  return names?.flatMap((name, n) => spread(name, cells[n]));
}

// A row, with or without its header above it.
function fromRow(text) {
  const lines = text.split(/[\r\n]+/).map((line) => line.replace(/^[([]([^()[\]]*)[)\]]$/, "$1"));
  const outside = lines[0].replace(new RegExp(`${QUOTED}|${VECTOR}`, "g"), "");
  const mark = ["\t", ";", "|", ","].find((each) => outside.includes(each)) ?? " ";
  const cell = new RegExp(`(?<=^|[${mark}])(?: *(?:${QUOTED}|${VECTOR}) *(?=[${mark}]|$)|[^${mark}]*)`, "g");
  const plain = (each) => (mark === ";" ? unquoted(each).replace(/^(-?\d+),(\d+)$/, "$1.$2") : unquoted(each));
  const [first, second] = lines.slice(0, 2).map((line) => line.match(cell).map(plain).filter((each) => each || mark !== " "));
  const headed = second && first.some((name) => findName(name, [...NAMES, ...data.columns]) >= 0);
  return headed ? fromCells(second, first) : fromCells(first);
}

// The inputs that a text gives, as a map of place to [value, text]. Throws a sentence if it gives none.
function readPasted(pasted) {
  const text = pasted.replace(/^[\r\n ]+|[\r\n ]+$/g, "");
  const isTable = /[\r\n]/.test(text) && !hasSign(text.split(/[\r\n]/)[0]);
  const pairs = fromJson(text) ?? (isTable ? fromRow(text) ?? fromPairs(text) : fromPairs(text) ?? fromRow(text));
  const found = new Map();
  for (const [name, given] of pairs ?? []) {
    const place = findName(name, NAMES);
    if (place < 0 || found.has(place) || (given.trim() === "*" && !data.inputs[place].values.includes("*"))) continue;
    // A log may give a unit, as in `5 m`, which the table's reader drops too.
    const input = data.inputs[place];
    const value = readValue(input, given) ?? readValue(input, given.replace(/(?<=\d) ?[\p{L}°/]+$/u, ""));
    if (value === undefined) throw new Error(`${name} needs a number, not “${given}”.`);
    found.set(place, [value, given]);
  }
  if (found.size) return found;
  const columns = data.columns.length ? `, or a row of the table's ${data.columns.length}` : "";
  throw new Error(`Give name=value pairs, JSON, a row of the ${data.inputCount} inputs${columns}.`);
}

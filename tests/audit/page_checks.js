// Measurements of an open report, which the tests run in the browser.

// Of a square of the map: the mean and the spread of red, green and blue.
const meanColour = ([x, y, side]) => {
  const map = document.getElementById("map");
  const { data } = map.getContext("2d").getImageData(x * (map.width - side), y * (map.height - side), side, side);
  return [0, 1, 2].map(c => data.filter((_, at) => at % 4 === c)).map(
    values => [values.reduce((a, b) => a + b, 0) / values.length, Math.max(...values) - Math.min(...values)]);
};

// Text that is cut, leaves its card or touches other text.
const layoutFaults = () => {
  const faults = [], box = (element) => element.getBoundingClientRect();
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is too wide");
  for (const each of document.querySelectorAll("section :is(span, label, th, b, small, p, [type=text])")) {
    if (each.scrollWidth > each.clientWidth + 1 && each.clientWidth) faults.push(`cut: ${each.outerHTML}`);
  }
  for (const each of document.querySelectorAll("section > *, .map div > span")) {
    if (box(each).right > box(each.closest("section")).right) faults.push(`out: ${each.outerHTML}`);
  }
  for (const each of document.querySelectorAll(".scroll")) {
    if (innerWidth > 1000 && each.scrollWidth > each.clientWidth) faults.push("a table must be scrolled");
  }
  const ticks = [...document.querySelectorAll(".map div > span")].map(box);
  const touch = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  if (ticks.length < 4 || ticks.some((a, n) => ticks.slice(0, n).some((b) => touch(a, b)))) faults.push("ticks");
  return faults;
};

// WCAG's ratio for the text that has the lowest, and its element.
const worstContrast = () => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colours) => {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => c / 255)
      .map((c) => (c > 0.04045 ? ((c + 0.055) / 1.055) ** 2.4 : c / 12.92));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (each) => (each ? [...behind(each.parentElement), getComputedStyle(each).backgroundColor] : []);
  return [...document.querySelectorAll("body :not(script, option)")]
    .filter((each) => [...each.childNodes].some((node) => node.data?.trim()))
    .map((each) => {
      const ratio = light([getComputedStyle(each).color]) / light(behind(each));
      return [Math.max(ratio, 1 / ratio), each.outerHTML];
    }).sort((a, b) => a[0] - b[0])[0];
};

// Whether the middle of each such element can be seen. Headings above or below the window do not count.
const isInView = (selector) => [...document.querySelectorAll(selector)].every((each) => {
  const { x, y, width, height } = each.getBoundingClientRect();
  const isRow = each.matches("th") && (y < 0 || y + height > innerHeight);
  return isRow || !width || each.contains(document.elementFromPoint(x + width / 2, y + height / 2));
});

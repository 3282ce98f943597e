// A recording, with the person's choices beside those of a character that is shown the same moments.
if (data.replay) {
  const { rows, numbers } = data.replay;
  const packed = new Blob([Uint8Array.from(atob(numbers), (letter) => letter.charCodeAt(0))]);
  const table = new Float32Array(await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
  const cells = (row, first, count) => Array.from({ length: count }, (_, n) => table[(first + n) * rows + row]);
  const character = brain.spawn();
  const moments = Array.from({ length: rows }, (_, row) => {
    if (table[row]) character.reset();
    const allowed = data.replay.who === "game" ? cells(row, 1 + data.inputCount + RESULTS.length, data.outputs.length) : undefined;
    const results = decide(cells(row, 1, data.inputCount), character, { allowed });
    const person = numbered([...cells(row, 1 + data.inputCount, RESULTS.length)]);
    // As in the audit, two values of an axis differ when they are over a tenth of its range apart.
    const apart = RESULTS.some(({ first, place }) => {
      const [low, high] = data.outputs[first].range ?? [0, 0];
      return Math.abs(results[place] - person[place]) > (high - low) / 10;
    });
    return { starts: table[row], state: [...brain.last.state], results, person, apart };
  });

  const marks = { name: "they differ", value: ({ apart }) => apart && "--fail", text: ({ apart }) => (apart ? "yes" : "no") };
  const pairs = RESULTS.slice(0, 12).flatMap((result) => [
    { ...resultLane(result, ({ person }) => person, data.replay.who), opens: true },
    resultLane(result, ({ results }) => results, "brain"),
  ]);
  const [scrubber, zoom] = ["scrubber", "zoom"].map(byId);
  const show = makeTimeline(byId("replay"), [marks, ...pairs, ...stateLanes()], moments, (now) => go(now));
  const now = () => scrubber.valueAsNumber;
  const mark = () => {
    show(now(), Math.min(+zoom.value, rows));
    byId("replay-number").textContent = `Moment ${(now() + 1).toLocaleString("en")} of ${rows.toLocaleString("en")}.`;
  };
  const go = (row) => {
    scrubber.value = row;
    mark();
    load(moments[now()].state);
    return now() < rows - 1;
  };

  const differing = moments.filter(({ apart }) => apart).length;
  byId("replay-differences").textContent = `They differ in ${differing.toLocaleString("en")} of ${rows.toLocaleString("en")} moments.`;
  scrubber.oninput = () => go(now());
  zoom.onchange = mark;
  makePlayer(byId("replay-play"), () => go(now() + 1), 100);
  // To the start of the next stretch of differences, and after the last to the first again.
  const begins = moments.flatMap(({ apart }, row) => (apart && !moments[row - 1]?.apart ? row : []));
  Object.assign(byId("next-difference"), { disabled: !differing, onclick: () => go(begins.find((row) => row > now()) ?? begins[0]) });
  painters.push(() => drawLane(byId("overview"), marks, moments, 0, rows));
  painters.at(-1)();
  mark();
}

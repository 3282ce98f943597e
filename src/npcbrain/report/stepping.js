// One character, whose memory moves on with each step. It starts as the playground has it.
if (byId("stepping")) {
  const [SHOWN, KEPT] = [80, 2000]; // moments
  const MEMORIES = [...data.inputs.keys()].slice(data.inputCount);
  const character = brain.spawn(undefined, 0);
  const moments = [];
  let [lived, clock] = [0, 0];
  let own = null; // the character's last state
  const rowLane = { name: "row", line: "--dim", range: [0, ROWS.length], value: ({ row }) => row || NaN, text: ({ row }) => (row ? `line ${ROWS[row - 1].line}` : "none") };
  const decisions = RESULTS.map((result) => resultLane(result, ({ results }) => results));
  const lanes = [...decisions, ...(isProgram ? [rowLane] : []), ...stateLanes()];
  const seed = () => clamp(Math.trunc(byId("seed")?.valueAsNumber || 0), 0, 2 ** 31 - 1);
  const show = makeTimeline(byId("stepping"), lanes, moments, (now) => moments[now] && go(now));

  const go = (now) => {
    show(now, SHOWN);
    const number = lived - moments.length + now + 1;
    const time = now >= 0 && data.clock !== null ? `, at ${data.delta ? "time" : NAMES[data.clock]} ${moments[now].clock}` : "";
    const before = own ? "It has no past." : "It starts from the playground.";
    byId("step-number").textContent = now < 0 ? before : `Moment ${number} of ${lived}${time}.`;
    if (now >= 0) load(moments[now].state);
  };

  // Whether the playground's memory is no longer the character's, other than by following the inputs.
  const wasEdited = (place) => {
    const followed = [...state.slice(0, data.inputCount), ...own.slice(data.inputCount)];
    follow(followed);
    return !same(followed[place], state[place]);
  };

  // Gives a memory the past from which a step reads the playground's value. See brain/memory.py.
  const implant = (place, elapsed) => {
    const { op, slot, slots, of: argument } = data.inputs[place];
    let kept = state[place];
    if (op === "since" || op === "held") kept -= elapsed;
    if (op === "lasting") kept = kept ? 0 : NEVER; // the time that it has covered
    if (op === "change") kept = argument(state) - kept;
    character.memory.fill(Number.isNaN(kept) ? -NEVER : kept, slot, slot + slots);
  };

  const step = () => {
    const inputs = state.slice(0, data.inputCount);
    let elapsed = 1;
    if (data.clock !== null) {
      elapsed = (lived && byId("tick").valueAsNumber) || 0;
      clock = lived ? +(clock + elapsed).toPrecision(15) : data.delta ? 0 : inputs[data.clock];
      inputs[data.clock] = data.delta ? elapsed : clock;
    }
    let edited = own ? MEMORIES.filter(wasEdited) : MEMORIES;
    if (!lived) character.reset(seed());
    if (!lived && edited.length) {
      decide(inputs, character); // Only a character that has lived a moment reads its past.
      edited = MEMORIES;
    }
    for (const place of edited) implant(place, elapsed);
    const results = decide(inputs, character);
    own = [...inputs, ...brain.last.state.slice(data.inputCount)];
    moments.push({ results, state: own, row: brain.last.row, clock });
    lived++;
    if (moments.length > KEPT) moments.shift();
    go(moments.length - 1);
  };

  const pause = makePlayer(byId("step-play"), step, 250);
  byId("step").onclick = step;
  byId("step-reset").onclick = () => {
    pause();
    const inputs = state.slice(0, data.inputCount);
    decide(inputs, brain.spawn());
    load((own = [...inputs, ...brain.last.state.slice(data.inputCount)]));
    lived = moments.length = 0;
    go(-1);
  };
  go(-1);
}

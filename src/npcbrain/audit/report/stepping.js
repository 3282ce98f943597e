// One character, whose memory moves on with each step. Its inputs are the playground's.
if (byId("stepping")) {
  const [SHOWN, KEPT] = [80, 2000]; // moments
  const character = brain.spawn();
  const moments = [];
  let lived = 0;
  const lanes = [...RESULTS.map((result) => resultLane(result, ({ results }) => results)), ...stateLanes()];
  const show = makeTimeline(byId("stepping"), lanes, moments, (now) => moments[now] && go(now));

  const go = (now) => {
    show(now, SHOWN);
    const number = lived - moments.length + now + 1;
    const time = now >= 0 && data.clock !== null ? `, at ${NAMES[data.clock]} ${numberText(moments[now].state[data.clock])}` : "";
    byId("step-number").textContent = now < 0 ? "It has no past yet." : `Moment ${number} of ${lived}${time}.`;
    if (now >= 0) load(moments[now].state);
  };

  const step = () => {
    const inputs = state.slice(0, data.inputCount);
    if (data.clock !== null && lived) {
      inputs[data.clock] = +(+numberText(moments.at(-1).state[data.clock]) + (byId("tick").valueAsNumber || 0)).toPrecision(12);
    }
    moments.push({ results: decide(inputs, character), state: [...brain.last.state] });
    lived++;
    if (moments.length > KEPT) moments.shift();
    go(moments.length - 1);
  };

  const pause = makePlayer(byId("step-play"), step, 250);
  byId("step").onclick = step;
  byId("step-reset").onclick = () => {
    pause();
    character.reset();
    lived = moments.length = 0;
    go(-1);
  };
  go(-1);
}

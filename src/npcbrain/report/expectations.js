// Expectations: whether one holds in a state, and which one the map or the table points out.
for (const each of data.expectations) {
  each.applies = compile(each.tree);
  [each.wanted, each.unwanted] = [each.thenAxes, each.neverAxes].map((trees) => trees.map(compile));
}

// As `Check.breaks` has it, for a state in which the expectation applies.
function breaks({ then, never, wanted, unwanted }, state, decided) {
  const resultOf = (n) => data.outputs[n].result;
  const isTaken = (n) => {
    const { names, first } = RESULTS[resultOf(n)];
    return decided[resultOf(n)] === (names ? n - first : 1);
  };
  // Of a group's actions, any that it names will do.
  const isMet = (n) => then.some((other) => resultOf(other) === resultOf(n) && isTaken(other));
  if (never.some(isTaken) || !then.every(isMet)) return true;
  const all = [...state, ...decided];
  return unwanted.some((holds) => holds(all)) || !wanted.every((holds) => holds(all));
}

let pointedOut = null; // one of `data.expectations`

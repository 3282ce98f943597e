"""The prover: branch and bound over boxes of states, for a claim about a brain.

`clauses` says how an expectation can be broken. `search` cuts the states into boxes until `terms`
rules each out by the rules, or the `kernel` by the net. Only the kernel loads numba.
`npcbrain.audit.proof.prove` is the call that puts it to work.
"""

"""Trains on two Ray nodes, kills one after the first round, and writes what came of it."""

import json
import os
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

import npcbrain
from npcbrain.training.reinforce.module import PlayModule


def places():
    actors = ray._private.state.actors().values()
    return [actor["Address"]["NodeID"] for actor in actors if actor["State"] == "ALIVE"]


def end_round(module, as_before=PlayModule.on_train_epoch_end):
    as_before(module)
    if module.history.rounds == 1:
        found["before"] = places()
        cluster.remove_node(second, allow_graceful=False)
    else:
        found["after"] = places()


node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}
soon = {f"health_check_{x}_ms": 1000 for x in ("initial_delay", "period", "timeout")}
cluster = Cluster(True, head_node_args=node | {"include_dashboard": False, "_system_config": soon})
try:
    second, found = cluster.add_node(**node), {"head": cluster.head_node.node_id}
    os.environ["RAY_ADDRESS"], PlayModule.on_train_epoch_end = cluster.address, end_round
    run = npcbrain.train(None, ["env=CartPole-v1", "train.ray=true", "train.steps=16384"], "run")
    Path("found.json").write_text(json.dumps(found | run.metrics))
finally:
    ray.shutdown()
    cluster.shutdown()

"""A scene of four agents, after a line that sets INFO. Each step is an episode."""

import json
import socket
import sys

port = next(int(word.partition("=")[2]) for word in sys.argv if word.startswith("--port="))
line = socket.create_connection(("127.0.0.1", port)).makefile("rwb")
while header := line.read(4):
    message = json.loads(line.read(int.from_bytes(header, "little")))
    answer = {"type": "reset", "obs": [{"obs": [0]}] * 4}
    if message["type"] == "close":
        break
    if message["type"] == "handshake":
        continue
    if message["type"] == "env_info":
        answer = INFO | {"npcbrain": 1}  # noqa: F821
    if message["type"] == "action":
        moves = [action["move"] for action in message["action"]]
        rewards = [moves[n] - moves[n ^ 1] for n in range(4)]
        answer |= {"type": "step", "reward": rewards, "done": [True] * 4}
    text = json.dumps(answer).encode()
    line.write(len(text).to_bytes(4, "little") + text)
    line.flush()

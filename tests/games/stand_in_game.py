"""A built game that answers from a list. A test copies it, with START and ANSWERS put in front.

A dict is sent as a message, bytes are sent as they are, and text is run as Python.
"""

import json
import os
import socket
import struct
import subprocess
import sys
import time  # noqa: F401

log = open(sys.argv[0] + ".log", "w", buffering=1)  # noqa: PTH123, SIM115
helper = subprocess.Popen(["sleep", "60"])  # as a launcher script would leave behind
print(json.dumps({"arguments": sys.argv[1:], "processes": [os.getpid(), helper.pid]}), file=log)
print("\x1b[1mThe last words\x1b[0m", flush=True)
exec(START)  # noqa: F821

port = next(int(each[7:]) for each in sys.argv if each.startswith("--port="))
line = socket.create_connection(("127.0.0.1", port))
incoming, answers = line.makefile("rb"), iter(ANSWERS)  # noqa: F821
sys.stderr = None  # A cut line may raise an error, whose traceback would race with our end.
while length := incoming.read(4):
    message = json.loads(incoming.read(*struct.unpack("<I", length)))
    print(json.dumps(message), file=log)
    if message["type"] == "close":
        break
    if message["type"] != "handshake":
        answer = next(answers)
        if isinstance(answer, dict):
            text = json.dumps(answer, ensure_ascii=False).encode()
            answer = struct.pack("<I", len(text)) + text
        exec(answer) if isinstance(answer, str) else line.sendall(answer)

"""The same as `npcbrain train`: python train.py task=npc_decision"""

import sys

from npcbrain.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])

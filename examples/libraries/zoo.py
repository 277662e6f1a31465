"""Runs rl-zoo3's train or enjoy with LAMDDPG and our envs added.

python zoo.py train --algo lamddpg --env EHSR-v0 --conf-file lamddpg.yml -f runs/zoo
python zoo.py enjoy --algo lamddpg --env EHSR-v0 -f runs/zoo --no-render
"""

import sys

import rl_zoo3
from rl_zoo3.enjoy import enjoy
from rl_zoo3.train import train

import sb3_ext

rl_zoo3.ALGOS["lamddpg"] = sb3_ext.LAMDDPG

if __name__ == "__main__":
    if sys.argv[1:2] not in (["train"], ["enjoy"]):
        sys.exit(__doc__)
    {"train": train, "enjoy": enjoy}[sys.argv.pop(1)]()

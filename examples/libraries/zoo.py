"""Runs rl-zoo3's train or enjoy with LAMDDPG and our envs added.

python zoo.py train --algo lamddpg --env EHSR-v0 --conf-file lamddpg.yml -f runs/zoo
python zoo.py enjoy --algo lamddpg --env EHSR-v0 -f runs/zoo --no-render
"""

import rl_zoo3
from rl_zoo3.cli import main

import sb3_ext

rl_zoo3.ALGOS["lamddpg"] = sb3_ext.LAMDDPG

if __name__ == "__main__":
    main()

"""Training speed on a GPU beside one CPU thread of the same machine. It needs CUDA."""

import timing  # isort: skip

from functools import partial

import torch

from radio_bench.training.presets import run_config


def layers(width):
    return {"arguments": {"policy_kwargs": {"net_arch": [width, width]}}}


CASES = {
    "LAMDDPG's preset for `EHSR-v0`": ("lamddpg", "EHSR-v0", 6000, {}),
    "The same with layers of 256": ("lamddpg", "EHSR-v0", 6000, layers(256)),
    "The same with layers of 512": ("lamddpg", "EHSR-v0", 6000, layers(512)),
    "The paper's ISCPT DDPG": ("iscpt-ddpg-paper", "ISCPT-v0", 100, {}),
    "APG's preset for `EHSR-v0`": ("apg", "EHSR-v0", 25_000, {}),
    "The same with layers of 512, for APG": ("apg", "EHSR-v0", 25_000, layers(512)),
    "APG's preset for `ISCPTDigital-v0`": ("apg", "ISCPTDigital-v0", 5000, {}),
}


def row(label, agent, env_id, steps, changes):
    models = [run_config(agent, env_id, **changes).build(device).learn(steps) for device in ("cuda", "cpu")]
    gpu, cpu = timing.side_by_side([partial(each.learn, steps, reset_num_timesteps=False) for each in models], 2)
    return label, f"{steps / gpu:,.0f}", f"{steps / cpu:,.0f}", f"{cpu / gpu:.2f}"


print(torch.cuda.get_device_name())
header = ["Learner", "Steps a second on the GPU", "On one CPU thread", "Times as fast"]
timing.print_table(header, (row(label, *case) for label, case in CASES.items()))

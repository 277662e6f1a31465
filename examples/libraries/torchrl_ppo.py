"""TorchRL's PPO on the batched env."""

import gymnasium as gym
import torch
from tensordict.nn import AddStateIndependentNormalScale, TensorDictModule
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, IndependentNormal, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import sb3_ext

torch.manual_seed(0)
envs = GymWrapper(gym.make_vec("EHSRDeadline-v0", 32, autoreset_mode="SameStep"))  # TorchRL refuses next-step mode
envs.set_seed(0)

mean = MLP(5, 1, num_cells=[64, 64])
normal = torch.nn.Sequential(mean, AddStateIndependentNormalScale(1, init_value=-1.0))
actor = ProbabilisticActor(
    TensorDictModule(normal, ["observation"], ["loc", "scale"]),
    ["loc", "scale"],
    distribution_class=IndependentNormal,
    return_log_prob=True,
)
critic = ValueOperator(MLP(5, 1, num_cells=[64, 64]))
advantage = GAE(gamma=0.99, lmbda=0.95, value_network=critic, average_gae=True)
objective = ClipPPOLoss(actor, critic, entropy_bonus=False)
optimizer = torch.optim.Adam(objective.parameters(), lr=2e-3)

for _ in range(20):
    with torch.no_grad():
        batch = envs.rollout(100, actor)
        batch["next", "reward"] = batch["next", "reward"] / 100
        batch = advantage(batch).reshape(-1)
    for _ in range(10):
        losses = objective(batch)
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"]).backward()
        optimizer.step()

agent = torch.no_grad()(lambda observations: mean(torch.tensor(observations)).numpy())
print(sb3_ext.evaluate(agent, "EHSRDeadline-v0", batched=True, name="TorchRL PPO"))

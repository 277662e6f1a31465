"""sb3-contrib's RecurrentPPO on the task that needs memory."""

from sb3_contrib import RecurrentPPO

import sb3_ext

envs = sb3_ext.make_batched_env("EHSRBlind-v0", 16)
settings = {"n_steps": 25, "batch_size": 400, "n_epochs": 4, "gamma": 0.9, "learning_rate": 3e-3}
model = RecurrentPPO("MlpLstmPolicy", envs, policy_kwargs={"lstm_hidden_size": 32}, seed=0, **settings)
print(sb3_ext.evaluate(model.learn(20_000), "EHSRBlind-v0"))

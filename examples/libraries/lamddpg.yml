EHSR-v0:
  policy: MlpPolicy
  n_timesteps: 30000
  n_envs: 8

EHSRDeadline-v0:
  policy: MlpPolicy
  n_timesteps: 56000
  n_envs: 16
  gamma: 1.0
  episodic: true
  fixed_length: true
  window: 2
  train_freq: 16
  noise_std: 0.3
  final_noise_std: 0.2

EHSRBlind-v0:
  policy: MlpPolicy
  n_timesteps: 30000
  n_envs: 8
  gamma: 0.9
  learning_rate: 0.001
  history_decay: 0.0

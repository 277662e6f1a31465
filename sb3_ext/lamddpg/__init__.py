"""DDPG with an LSTM actor and a gated critic."""

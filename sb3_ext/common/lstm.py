"""The first weights of our LSTMs."""

import torch as th
from torch import nn


@th.no_grad()
def attentive[Lstm: (nn.LSTM, nn.LSTMCell)](lstm: Lstm) -> Lstm:
    """As torch starts it, an LSTM barely hears a small input, and forgets half of it in every step."""
    input_weight, _, input_bias, _ = lstm.parameters()
    input_weight.uniform_(-(lstm.input_size**-0.5), lstm.input_size**-0.5)
    input_bias[lstm.hidden_size : 2 * lstm.hidden_size] += 1  # the forget gate
    return lstm

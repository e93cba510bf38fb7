from dataclasses import dataclass

import torch
from torch import nn

from skseq._neural.config import EncoderConfig
from skseq._neural.layers import Encoder, real_positions, register_encoder
from skseq.taggers import EmbeddingTagger


@dataclass(frozen=True, kw_only=True)
class ContextConfig(EncoderConfig):
    """It inherits hidden_size, n_layers and dropout."""

    kind = "context"  # its name in a saved model
    use_mean: bool


@register_encoder(ContextConfig)
class Context(Encoder):
    """Each layer sees a token, and the sum or mean of its sentence."""

    def __init__(self, config, n_inputs):
        super().__init__()
        self.width, self.use_mean = config.hidden_size, config.use_mean
        sizes = [n_inputs] + [self.width] * (config.n_layers - 1)
        self.layers = nn.ModuleList(nn.Linear(2 * n, self.width) for n in sizes)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x, lengths):
        is_real = real_positions(x, lengths)[..., None]
        for layer in self.layers:
            context = (x * is_real).sum(dim=1, keepdim=True)
            if self.use_mean:
                context = context / lengths[:, None, None]
            x = self.dropout(layer(torch.cat([x, context.expand_as(x)], dim=2)).relu())
        return x


@dataclass(kw_only=True, repr=False, eq=False)
class ContextTagger(EmbeddingTagger):
    hidden_size: int = 64
    n_layers: int = 2
    use_mean: bool = True

    def _encoder_config(self):
        return ContextConfig.from_estimator(self)

"""A head on a frozen encoder's embeddings, trained from slide labels alone."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from tqdm import trange

from slidetrial.models.outputs import Floats
from slidetrial.study.networks import Trained

LEARNING_RATE = 0.002
WEIGHT_DECAY = 0.01
ATTENTION_WIDTH = 64


class Head(nn.Module):
    """From a slide's embeddings (tiles, features) to (1, outputs): a linear layer on their weighted mean.

    The weights are equal, or those of gated attention (Ilse, Tomczak and Welling 2018).
    """

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, mean: Floats, std: Floats, outputs: int, attention: bool) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32))
        self.gates = nn.Linear(len(mean), 2 * ATTENTION_WIDTH) if attention else None
        self.relevance = nn.Linear(ATTENTION_WIDTH, 1)
        self.answer = nn.Linear(len(mean), outputs)

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        features = (embeddings - self.mean) / self.std
        if self.gates is None:
            return self.answer(features.mean(dim=0, keepdim=True))
        content, gate = self.gates(features).chunk(2, dim=1)
        weights = self.relevance(content.tanh() * gate.sigmoid()).softmax(dim=0)
        return self.answer(weights.T @ features)


def train(
    bags: Sequence[Callable[[], Floats]], labels: Floats, n_classes: int, settings: Trained, seed: int
) -> tuple[Head, list[float]]:
    """The head and each epoch's mean loss. A bag reads one slide's embeddings, so one slide is in memory."""
    torch.set_num_threads(settings.threads)
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    head = Head(*_moments(bags), n_classes or 1, attention=settings.head == "attention")
    centre, spread = (0.0, 1.0) if n_classes else (labels.mean(), labels.std() or 1)
    targets = torch.from_numpy((labels - centre) / spread).float()[:, None]
    optimiser = torch.optim.AdamW(
        head.parameters(), settings.learning_rate or LEARNING_RATE, weight_decay=WEIGHT_DECAY
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, settings.epochs * len(bags))
    losses = []
    for _ in trange(settings.epochs, desc="Training", unit="epoch", mininterval=5, delay=5):
        total = 0.0
        for index in random.permutation(len(bags)):
            outputs = head(torch.tensor(bags[index]()))
            if n_classes:
                loss = functional.cross_entropy(outputs, targets[index].long())
            else:
                loss = functional.smooth_l1_loss(outputs[0], targets[index])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item()
        losses.append(total / len(bags))
    head.answer.weight.data.mul_(spread)
    head.answer.bias.data.mul_(spread).add_(centre)
    return head.eval(), losses


def _moments(bags: Sequence[Callable[[], Floats]]) -> tuple[Floats, Floats]:
    """Each feature's mean and deviation over tiles, every slide counting equally."""
    slides = np.array([(tiles.mean(axis=0), tiles.var(axis=0)) for tiles in (bag() for bag in bags)])
    means, variances = slides[:, 0], slides[:, 1]
    return means.mean(axis=0), np.sqrt(variances.mean(axis=0) + means.var(axis=0) + 1e-8)

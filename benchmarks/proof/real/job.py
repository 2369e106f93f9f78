"""What the real jobs share: their form, their model and their training step."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

WIDTH = 128
SEQUENCE = 128


@dataclass(frozen=True)
class Job:
    step: Callable[[], None]
    cause: str | None = None
    rank: int | None = None
    detail: str = ""
    warm_up_steps: int = 3
    # Pauses fall on few steps, so that only the mean shows them.
    has_pauses: bool = False


# Given the seed's draws, which are the same on both ranks, and whether to put the cause in.
Builder = Callable[[random.Random, bool], Job]


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(nn.functional.gelu(self.up(self.norm(x))))


def blocks(count: int, width: int = WIDTH) -> nn.Sequential:
    """Few weights for the work done on them, so that a healthy job has little to all-reduce."""
    return nn.Sequential(*(Block(width) for _ in range(count)))


def draw_batch(rng: random.Random, width: int = WIDTH) -> Tensor:
    return torch.randn(rng.randint(12, 18), SEQUENCE, width)


def loss_of(output: Tensor) -> Tensor:
    return nn.functional.mse_loss(output, torch.zeros_like(output))


def optimizer_of(model: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)


def trainer(model: nn.Module) -> Callable[[Tensor], None]:
    optimizer = optimizer_of(model)

    def train(batch: Tensor) -> None:
        optimizer.zero_grad()
        loss_of(model(batch)).backward()
        optimizer.step()

    return train


def python_work(rounds: int) -> int:
    """Work for the interpreter, at some tens of nanoseconds a round, that makes no op."""
    state = 0
    for number in range(rounds):
        state = (31 * state + number) % 65_521
    return state

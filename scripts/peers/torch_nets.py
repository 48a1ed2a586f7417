"""The nets and optimizers of docs/workload.md, in PyTorch. The shipped nets are spelt out, as a check on nets/."""

from collections import OrderedDict
from pathlib import Path

import torch
from torch import nn

Layers = list[tuple[str, nn.Module]]


def _lenet5() -> Layers:
    return [
        ("conv1", nn.Conv2d(1, 20, 5)), ("pool1", nn.MaxPool2d(2)),
        ("conv2", nn.Conv2d(20, 50, 5)), ("pool2", nn.MaxPool2d(2)),
        ("flat", nn.Flatten()),
        ("fc1", nn.Linear(800, 500)), ("act1", nn.ReLU()),
        ("fc2", nn.Linear(500, 10)),
    ]  # fmt: skip


def _lenet5_classic() -> Layers:
    return [
        ("conv1", nn.Conv2d(1, 6, 5, padding=2)), ("act1", nn.Tanh()), ("pool1", nn.AvgPool2d(2)),
        ("conv2", nn.Conv2d(6, 16, 5)), ("act2", nn.Tanh()), ("pool2", nn.AvgPool2d(2)),
        ("flat", nn.Flatten()),
        ("fc1", nn.Linear(400, 120)), ("act3", nn.Tanh()),
        ("fc2", nn.Linear(120, 84)), ("act4", nn.Tanh()),
        ("fc3", nn.Linear(84, 10)),
    ]  # fmt: skip


def _mlp() -> Layers:
    return [
        ("flat", nn.Flatten()),
        ("fc1", nn.Linear(784, 128)), ("act1", nn.ReLU()),
        ("fc2", nn.Linear(128, 32)), ("act2", nn.ReLU()),
        ("fc3", nn.Linear(32, 10)),
    ]  # fmt: skip


def _vgg() -> Layers:
    layers: Layers = []
    widths = [1, 64, 64, 128, 128, 256, 256]
    for i in range(1, 7):
        layers += [(f"conv{i}", nn.Conv2d(widths[i - 1], widths[i], 3, padding=1)), (f"act{i}", nn.ReLU())]
        if i % 2 == 0:
            layers.append((f"pool{i // 2}", nn.MaxPool2d(2)))
    return layers + [
        ("flat", nn.Flatten()),
        ("fc1", nn.Linear(2304, 512)), ("act7", nn.ReLU()),
        ("fc2", nn.Linear(512, 10)),
    ]  # fmt: skip


NETS = {"lenet5": _lenet5, "lenet5-classic": _lenet5_classic, "mlp": _mlp, "vgg": _vgg}


def _from_file(path: str) -> Layers:
    """Read a valid net file for ten classes."""
    layers: Layers = []
    for line in Path(path).read_text().splitlines():
        if not (words := line.partition("#")[0].split()):
            continue
        name, kind, *pairs = words
        keys = dict(pair.replace("=classes", "=10").split("=") for pair in pairs)
        activation = {"none": nn.Identity, "relu": nn.ReLU, "tanh": nn.Tanh}[keys.pop("activation", "none")]
        n = {key: int(value) for key, value in keys.items()}
        if kind == "conv":
            layers.append((name, nn.LazyConv2d(n["filters"], n["size"], n.get("stride", 1), n.get("pad", 0))))
        elif kind == "dense":
            layers += [(f"{name}_flat", nn.Flatten()), (name, nn.LazyLinear(n["units"]))]
        else:
            layers.append((name, {"maxpool": nn.MaxPool2d, "avgpool": nn.AvgPool2d}[kind](n["size"])))
        layers.append((f"{name}_act", activation()))
    return layers


def build(name: str, seed: int) -> nn.Sequential:
    """Return the named net, or the one in that file, with Xavier-normal weights and zero biases."""
    torch.manual_seed(seed)
    net = nn.Sequential(OrderedDict(NETS[name]() if name in NETS else _from_file(name)))
    net(torch.zeros(1, 1, 28, 28))  # gives lazy layers their shapes
    for key, tensor in net.named_parameters():
        initialize = nn.init.xavier_normal_ if key.endswith("weight") else nn.init.zeros_
        initialize(tensor)
    return net


def optimizer(net: nn.Module, name: str, **options: bool) -> torch.optim.Optimizer:
    """Return "nesterov", "adam" or "sgd", with the L2 term on weights and not on biases."""
    params = dict(net.named_parameters())
    groups = [
        {"params": [p for key, p in params.items() if key.endswith("weight")], "weight_decay": 5e-4},
        {"params": [p for key, p in params.items() if key.endswith("bias")]},
    ]
    if name == "adam":
        return torch.optim.Adam(groups, lr=1e-3, **options)
    if name == "sgd":
        return torch.optim.SGD(groups, lr=0.01, **options)
    return torch.optim.SGD(groups, lr=0.01, momentum=0.9, nesterov=True, **options)

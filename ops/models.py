#!/usr/bin/env python3
"""One training step of a model on random input, in PyTorch. The shipped operations files are captures of these:

./bench capture --out ops/NAME.ops -- ops/models.py NAME
"""

import argparse

import torch
import torchvision
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

STYLE_LAYERS = (1, 6, 11, 20, 29)  # relu1_1 to relu5_1 of VGG-19


def train(model: nn.Module, inputs: torch.Tensor, dtype: torch.dtype | None) -> None:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION), torch.autocast("cuda", dtype, enabled=dtype is not None):
        loss = model(inputs).float().square().mean()
    loss.backward()


def resnet50() -> None:
    train(torchvision.models.resnet50(), torch.randn(64, 3, 224, 224), None)


def mobilenet() -> None:
    model = torchvision.models.mobilenet_v2().to(memory_format=torch.channels_last)
    train(model, torch.randn(64, 3, 224, 224).to(memory_format=torch.channels_last), torch.float16)


def transformer() -> None:
    layer = nn.TransformerEncoderLayer(768, 12, 3072, dropout=0.0, batch_first=True)
    train(nn.TransformerEncoder(layer, 4, enable_nested_tensor=False), torch.randn(16, 1024, 768), torch.bfloat16)


def video() -> None:
    train(torchvision.models.video.r3d_18(), torch.randn(8, 3, 16, 112, 112), torch.bfloat16)


def style_transfer() -> None:
    layers = torchvision.models.vgg19().features[: STYLE_LAYERS[-1] + 1].requires_grad_(False)
    features = torch.randn(1, 3, 1024, 1024, requires_grad=True)
    losses = []

    for number, layer in enumerate(layers):
        features = layer(features)
        if number in STYLE_LAYERS:
            rows = features[0].flatten(1)
            losses.append((rows @ rows.T / rows.numel()).square().mean())
    torch.stack(losses).sum().backward()


MODELS = {step.__name__.replace("_", "-"): step for step in (resnet50, mobilenet, transformer, video, style_transfer)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=MODELS)
    step = MODELS[parser.parse_args().name]

    with torch.device("cuda"):
        step()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()

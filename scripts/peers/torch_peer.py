"""Time one epoch of each case in PyTorch, set up as a careful user would.

The data sits on the device, the optimizer is fused, cuDNN autotunes, and nothing syncs inside an epoch.
"""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import mnist_idx
import torch
import torch_nets
from cases import CASES, Timing, parse_peer_arguments, yield_turn
from torch.nn import functional

Step = Callable[[torch.Tensor], None]


def replayed(step: Step, sizes: set[int]) -> Step:
    """Capture `step` as one CUDA graph per batch size."""
    graphs = {}
    for size in sizes:
        slot, graph = torch.arange(size, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step(slot)
        graphs[size] = slot, graph, step  # a graph does not keep the tensors that it reads alive, and `step` does

    def replay(rows: torch.Tensor) -> None:
        slot, graph, _ = graphs[len(rows)]
        slot.copy_(rows)
        graph.replay()

    return replay


def test(net: torch.nn.Module, data: Path, device: str) -> float:
    images, labels = (torch.from_numpy(a).to(device) for a in mnist_idx.load(data, "t10k"))
    with torch.no_grad():
        guesses = torch.cat([net(part / 255.0).argmax(1) for part in images.split(500)])
    return float((guesses == labels).float().mean())


def prepare(name: str, variant: str, data: Path) -> Callable[[int], Timing]:
    """Compile and warm up. What this returns times so many epochs."""
    case = CASES[name]
    device = "cuda" if case.on_gpu else "cpu"
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = case.precision == "tf32"

    images, labels = (torch.from_numpy(a).to(device) for a in mnist_idx.load(data, "train"))
    images = images / 255.0
    net = torch_nets.build(case.net, 123).to(device)
    if "nhwc" in variant:
        net = net.to(memory_format=torch.channels_last)
    initial = {key: tensor.clone() for key, tensor in net.state_dict().items()}
    optimizer = torch_nets.optimizer(net, "nesterov", fused=True)
    sync = torch.cuda.synchronize if case.on_gpu else lambda: None

    def loss(rows: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=case.precision == "bf16", cache_enabled=False):
            return functional.cross_entropy(net(images[rows]), labels[rows])

    compiled = loss
    if "compile" in variant:
        torch.compiler.reset()  # or earlier cases would count towards its limit on recompiling `loss`
        compiled = torch.compile(loss, dynamic=False)

    def step(rows: torch.Tensor) -> None:
        optimizer.zero_grad(set_to_none=True)
        (compiled if len(rows) == case.batch else loss)(rows).backward()  # one short batch is not worth a compilation
        optimizer.step()

    sizes = {case.batch, len(images) % case.batch or case.batch}
    for size in [*sizes] * 5:
        step(torch.arange(size, device=device))
    run = replayed(step, sizes) if "graph" in variant else step

    def measure(repeat: int) -> Timing:
        seconds = []
        for _ in range(repeat):
            if not case.on_gpu:
                yield_turn(name)
            net.load_state_dict(initial)
            for state in optimizer.state.values():
                state["momentum_buffer"].zero_()
            batches = torch.randperm(len(images), device=device).split(case.batch)[: case.steps]
            sync()
            start = time.perf_counter()
            for rows in batches:
                run(rows)
            sync()
            seconds.append(time.perf_counter() - start)

        threads = None if case.on_gpu else torch.get_num_threads()
        return Timing(name, seconds, test(net, data, device), torch.__version__, variant, threads)

    sync()
    return measure


def main() -> None:
    args = parse_peer_arguments(__doc__)
    for name in args.cases:
        variants = [prepare(name, variant, args.data) for variant in CASES[name].pytorch]
        if CASES[name].on_gpu:
            yield_turn(name)
        min((measure(args.repeat) for measure in variants), key=lambda each: statistics.median(each.seconds)).send()


if __name__ == "__main__":
    main()

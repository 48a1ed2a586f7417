"""Time one epoch of each case in JAX, with the whole epoch in one compiled scan."""

import time
from pathlib import Path

import jax
import mnist_idx
import numpy as np
import optax
from cases import CASES, Case, Timing, parse_peer_arguments, yield_turn
from jax import lax
from jax import numpy as jnp

PART = 500  # test images at a time
WIDTHS = [1, 64, 64, 128, 128, 256, 256]
SHAPES: dict[str, dict[str, tuple[int, ...]]] = {
    "lenet5": {"conv1": (5, 5, 1, 20), "conv2": (5, 5, 20, 50), "fc1": (800, 500), "fc2": (500, 10)},
    "vgg": {**{f"conv{i}": (3, 3, *WIDTHS[i - 1 : i + 1]) for i in range(1, 7)}, "fc1": (2304, 512), "fc2": (512, 10)},
}
Params = dict[str, dict[str, jax.Array]]
Carry = tuple[Params, optax.OptState]


def pool(x: jax.Array) -> jax.Array:
    n, h, w, c = x.shape
    return x[:, : h // 2 * 2, : w // 2 * 2].reshape(n, h // 2, 2, w // 2, 2, c).max((2, 4))


def logits(case: Case, params: Params, x: jax.Array) -> jax.Array:
    if case.precision == "bf16":
        params, x = jax.tree.map(lambda array: array.astype(jnp.bfloat16), (params, x))
    padding = "SAME" if case.net == "vgg" else "VALID"
    for i in range(1, len(params) - 1):
        layer = params[f"conv{i}"]
        x = lax.conv_general_dilated(x, layer["w"], (1, 1), padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))
        x = (pool(x) if case.net == "lenet5" or i % 2 == 0 else x) + layer["b"]
        x = jax.nn.relu(x) if case.net == "vgg" else x
    x = jax.nn.relu(x.reshape(len(x), -1) @ params["fc1"]["w"] + params["fc1"]["b"])
    return (x @ params["fc2"]["w"] + params["fc2"]["b"]).astype(jnp.float32)


def load(data: Path, split: str) -> tuple[jax.Array, jax.Array]:
    images, labels = mnist_idx.load(data, split)
    return jnp.asarray(images.reshape(-1, 28, 28, 1), jnp.float32) / 255, jnp.asarray(labels, jnp.int32)


def measure(name: str, data: Path, repeat: int) -> Timing:
    case = CASES[name]
    jax.config.update("jax_default_matmul_precision", "highest" if case.precision == "fp32" else "default")

    initialize = jax.nn.initializers.glorot_normal()
    initial = {
        layer: {"w": initialize(jax.random.key(i), shape), "b": jnp.zeros(shape[-1])}
        for i, (layer, shape) in enumerate(SHAPES[case.net].items())
    }
    decayed = {layer: {"w": True, "b": False} for layer in initial}
    optimizer = optax.chain(optax.add_decayed_weights(5e-4, decayed), optax.sgd(0.01, 0.9, nesterov=True))

    def epoch(params: Params, images: jax.Array, labels: jax.Array, order: jax.Array) -> Params:
        def loss(params: Params, rows: jax.Array) -> jax.Array:
            outputs = logits(case, params, images[rows])
            return optax.softmax_cross_entropy_with_integer_labels(outputs, labels[rows]).mean()

        def step(carry: Carry, rows: jax.Array) -> tuple[Carry, None]:
            params, state = carry
            updates, state = optimizer.update(jax.grad(loss)(params, rows), state, params)
            return (optax.apply_updates(params, updates), state), None

        whole = len(order) // case.batch * case.batch
        carry: Carry = (params, optimizer.init(params))
        carry, _ = lax.scan(step, carry, order[:whole].reshape(-1, case.batch), unroll=8)
        return (step(carry, order[whole:])[0] if whole < len(order) else carry)[0]

    images, labels = load(data, "train")
    order = jnp.asarray(np.random.default_rng(0).permutation(len(images)), jnp.int32)
    compiled = jax.jit(epoch).lower(initial, images, labels, order).compile()
    test_images, test_labels = load(data, "t10k")
    classify = jax.jit(lambda params, x: logits(case, params, x).argmax(1)).lower(initial, test_images[:PART]).compile()
    yield_turn(name)

    seconds = []
    for _ in range(repeat + 1):  # the first warms up
        start = time.perf_counter()
        params = jax.block_until_ready(compiled(initial, images, labels, order))
        seconds.append(time.perf_counter() - start)

    parts = np.asarray(test_images).reshape(-1, PART, 28, 28, 1)
    accuracy = np.mean(np.concatenate([classify(params, part) for part in parts]) == np.asarray(test_labels))
    return Timing(name, seconds[1:], float(accuracy), jax.__version__, "scan")


def main() -> None:
    args = parse_peer_arguments(__doc__)
    if jax.default_backend() != "gpu":
        raise SystemExit("JAX sees no GPU, and its time on the CPU would flatter us; install jax[cuda]")
    for name in args.cases:
        if not CASES[name].jax:
            raise SystemExit(f"there is no JAX peer for the case {name}")
        measure(name, args.data, args.repeat).send()


if __name__ == "__main__":
    main()

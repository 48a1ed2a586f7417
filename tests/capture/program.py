"""A PyTorch program that makes one small call of each kind. What it logged is in logs/."""

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def tensor(*sizes, dtype=torch.float16, layout=torch.contiguous_format):
    return torch.randn(sizes, device="cuda", dtype=dtype).to(memory_format=layout).requires_grad_()


def backward(result):
    result.backward(torch.randn_like(result))


def convolutions():
    last = {"layout": torch.channels_last}
    cube = {"dtype": torch.bfloat16, "layout": torch.channels_last_3d}

    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        functional.conv1d(tensor(3, 5, 37, dtype=torch.float32), tensor(7, 5, 4, dtype=torch.float32), None, 3, 2)
    backward(functional.conv2d(tensor(4, 16, 19, 23), tensor(24, 4, 3, 2), None, (2, 1), (2, 0), (2, 3), 4))
    functional.conv3d(tensor(2, 8, 5, 9, 11, **cube), tensor(72, 8, 1, 3, 2, **cube), None, (1, 2, 1), (0, 1, 1))
    functional.conv_transpose2d(tensor(2, 64, 16, 16, dtype=torch.float32), tensor(64, 32, 4, 4, dtype=torch.float32))

    x, w, bias = tensor(4, 32, 14, 14, **last), tensor(64, 32, 3, 3, **last), tensor(64)
    torch.cudnn_convolution_relu(x, w, bias, (1, 1), (1, 1), (1, 1), 1)
    torch.cudnn_convolution_add_relu(x, w, tensor(4, 64, 14, 14, **last), 1, bias, (1, 1), (1, 1), (1, 1), 1)


def batch_norms():
    norm = torch.nn.BatchNorm2d(16).cuda()

    backward(norm(tensor(8, 16, 7, 5, layout=torch.channels_last)))
    norm.eval()(tensor(8, 16, 7, 5, dtype=torch.float32))


def attention():
    def attend(kv_heads=4, keys=128, **options):
        q, k, v = tensor(2, 4, 128, 64), tensor(2, kv_heads, keys, 64), tensor(2, kv_heads, keys, 64)
        return functional.scaled_dot_product_attention(q, k, v, **options)

    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        backward(attend())
        backward(attend(kv_heads=2, is_causal=True, enable_gqa=True))
        backward(attend(keys=64, attn_mask=tensor(2, 1, 128, 64).detach()))
        backward(attend(dropout_p=0.1))
        with torch.no_grad():
            attend(keys=192)


def products():
    tensor(40, 24, dtype=torch.float32) @ tensor(24, 56, dtype=torch.float32)
    tensor(3, 40, 24, dtype=torch.bfloat16) @ tensor(3, 56, 24, dtype=torch.bfloat16).mT
    functional.linear(tensor(72, 64), tensor(128, 64), tensor(128))
    torch._addmm_activation(tensor(128), tensor(72, 64), tensor(64, 128), use_gelu=True)
    torch.addmm(tensor(72, 128), tensor(72, 64), tensor(64, 128))


def calls_that_are_left_out():
    functional.conv2d(tensor(2, 3, 8, 8, dtype=torch.float64), tensor(4, 3, 3, 3, dtype=torch.float64))
    tensor(40, 24, dtype=torch.float64) @ tensor(24, 56, dtype=torch.float64)
    torch.nn.LSTM(8, 8).cuda()(tensor(2, 2, 8, dtype=torch.float32))


def autotuned_convolution():
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, benchmark_limit=3):
        for _ in range(2):
            functional.conv2d(tensor(8, 32, 20, 20), tensor(32, 32, 5, 5))


if __name__ == "__main__":
    for part in convolutions, batch_norms, attention, products, calls_that_are_left_out, autotuned_convolution:
        part()
    torch.cuda.synchronize()

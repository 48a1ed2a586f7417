/* Small operations with every key in use, and sizes that fill no tile. */
#pragma once

/* clang-format off */
static const char CONV_CASES[] =
    "line      conv input=3x5x37 filters=7 size=4 stride=3 pad=2\n"
    "line.dx   conv input=3x5x37 filters=7 size=4 stride=3 pad=2 direction=data-gradient\n"
    "line.dw   conv input=3x5x37 filters=7 size=4 stride=3 pad=2 direction=weight-gradient\n"
    "group     conv type=fp16 input=4x16x19x23 filters=24 size=3x2 stride=2x1 pad=2x0 dilation=2x3 groups=4\n"
    "group.dx  conv type=fp16 input=4x16x19x23 filters=24 size=3x2 stride=2x1 pad=2x0 groups=4"
    "               direction=data-gradient\n"
    "group.dw  conv type=fp16 input=4x16x19x23 filters=24 size=3x2 pad=2x0 dilation=2 groups=4"
    "               direction=weight-gradient\n"
    "cube      conv type=bf16 layout=nhwc input=2x8x5x9x11 filters=72 size=1x3x2 stride=1x2x1 pad=0x1x1\n"
    "cube.dx   conv type=bf16 layout=nhwc input=2x8x5x9x11 filters=72 size=3 stride=2 pad=1 direction=data-gradient\n"
    "cube.dw   conv type=tf32 layout=nhwc input=2x8x5x9x11 filters=72 size=3 pad=1 direction=weight-gradient\n"
    "searched  conv type=fp16 input=8x32x20x20 filters=32 size=5 autotuned=yes\n"
    "biased    conv type=bf16 layout=nhwc input=4x32x14x14 filters=64 size=3 pad=1 bias=yes\n"
    "fused     conv type=fp16 layout=nhwc input=4x32x14x14 filters=64 size=3 pad=1 bias=yes activation=relu\n"
    "residual  conv type=tf32 input=4x32x14x14 filters=64 size=3 pad=1 residual=yes bias=yes activation=relu\n";

static const char ATTENTION_CASES[] =
    "plain     attention batch=2 heads=3 queries=200 head-size=64 layout=sbhd\n"
    "plain.b   attention batch=2 heads=3 queries=200 head-size=64 layout=sbhd direction=backward\n"
    "infer     attention batch=2 heads=3 queries=200 keys=72 head-size=64 inference=yes\n"
    "causal    attention batch=2 heads=4 kv-heads=2 queries=192 head-size=128 layout=bshd causal=yes\n"
    "causal.b  attention batch=2 heads=4 kv-heads=2 queries=192 head-size=128 layout=bshd causal=yes"
    "               direction=backward\n"
    "masked    attention type=fp16 batch=2 heads=4 queries=256 keys=128 head-size=64 mask=2x1x256x128\n"
    "masked.b  attention type=fp16 batch=2 heads=4 queries=256 keys=128 head-size=64 mask=2x1x256x128"
    "               direction=backward\n"
    "dropout   attention type=fp16 batch=2 heads=4 queries=256 head-size=64 dropout=0.1\n"
    "dropout.b attention type=fp16 batch=2 heads=4 queries=256 head-size=64 dropout=0.1 direction=backward\n";

/* These cannot be listed without a GPU. */
static const char OTHER_CASES[] =
    "nn        matmul m=67 n=130 k=45\n"
    "tn        matmul type=tf32 m=72 n=130 k=48 transpose-a=yes lda=64 ldc=80 accumulate=yes\n"
    "nt        matmul type=bf16 output=fp32 m=72 n=136 k=200 transpose-b=yes batch=3 stride-a=0\n"
    "heads     matmul type=fp16 m=64 n=40 k=32 batch=4 ldc=256 stride-c=64\n"
    "gelu      matmul type=fp16 m=128 n=72 k=64 bias=yes activation=gelu\n"
    "relu      matmul m=128 n=72 k=64 bias=yes activation=relu\n"
    "tight     matmul m=64 n=64 k=8192 workspace-mib=0\n"
    "tuned     matmul type=bf16 m=512 n=64 k=4096 accumulate=yes autotuned=yes\n"
    "norm      batchnorm input=9x5x50\n"
    "norm.b    batchnorm input=4x6x3x7x5 direction=backward\n"
    "fast      batchnorm type=fp16 layout=nhwc input=16x64x28x28 persistent=yes\n"
    "fast.b    batchnorm type=fp16 layout=nhwc input=16x64x28x28 persistent=yes direction=backward\n"
    "frozen    batchnorm type=fp16 input=4x6x7x5 inference=yes\n";
/* clang-format on */

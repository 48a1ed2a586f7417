"""Make cuDNN's legacy calls with no GPU. With no handle each one fails, but not before it has been logged."""

import sys
from ctypes import CDLL, byref, c_double, c_float, c_int, c_size_t, c_void_p

FLOAT, HALF, NCHW, NHWC, CROSS_CORRELATION, FMA_MATH, RELU = 0, 2, 0, 1, 1, 3, 1
cudnn = CDLL(sys.argv[1])
one, zero, memory = byref(c_float(1)), byref(c_float(0)), c_void_p(0x1000)


def integers(*values):
    return (c_int * len(values))(*values)


def describe(kind, setter, *arguments):
    descriptor = c_void_p()
    assert getattr(cudnn, f"cudnnCreate{kind}Descriptor")(byref(descriptor)) == 0
    assert getattr(cudnn, f"cudnnSet{setter}")(descriptor, *arguments) == 0
    return descriptor


def convolve(dtype, layout, groups, math, fuses):
    x = describe("Tensor", "Tensor4dDescriptor", layout, dtype, 8, 16, 30, 20)
    y = describe("Tensor", "Tensor4dDescriptor", layout, dtype, 8, 32, 15, 16)
    w = describe("Filter", "Filter4dDescriptor", dtype, layout, 32, 16 // groups, 3, 3)
    geometry = integers(1, 0), integers(2, 1), integers(1, 2)
    conv = describe("Convolution", "ConvolutionNdDescriptor", 2, *geometry, CROSS_CORRELATION, FLOAT)
    cudnn.cudnnSetConvolutionGroupCount(conv, groups)
    cudnn.cudnnSetConvolutionMathType(conv, math)
    middle = conv, 1, None, c_size_t(0), zero

    if fuses:
        bias = describe("Tensor", "Tensor4dDescriptor", layout, dtype, 1, 32, 1, 1)
        relu = describe("Activation", "ActivationDescriptor", RELU, 0, c_double(0))
        rest = y, memory, bias, memory, relu, y, memory
        cudnn.cudnnConvolutionBiasActivationForward(None, one, x, memory, w, memory, *middle, *rest)
        return
    cudnn.cudnnConvolutionForward(None, one, x, memory, w, memory, *middle, y, memory)
    cudnn.cudnnConvolutionBackwardData(None, one, w, memory, y, memory, *middle, x, memory)
    cudnn.cudnnConvolutionBackwardFilter(None, one, x, memory, y, memory, *middle, w, memory)


convolve(FLOAT, NCHW, 1, FMA_MATH, False)
convolve(FLOAT, NHWC, 4, 0, False)
convolve(HALF, NHWC, 1, 0, True)

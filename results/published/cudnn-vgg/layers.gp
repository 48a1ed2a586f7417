# To redraw, in this folder: gnuplot layers.gp
if (!exists('stem')) { stem = 'layers' }
data = 'layers.dat'
width = 760.0; height = 1849.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Time per layer in one step (a scale for each mode)' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'vgg on MNIST, batch 64, nesterov, fp32 · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set label 'CUDA+cuDNN, 9.14, autotune' at screen 16/width, first 0 font 'sans-serif Bold,13'
set label 'conv1 forward' at 0, 1 right offset -0.7,0
set label '21.4 µs' at 0.14277, 1 offset 0.6,0 textcolor '#333333'
set label 'conv1 wgrad' at 0, 2 right offset -0.7,0
set label '37.8 µs' at 0.251904, 2 offset 0.6,0 textcolor '#333333'
set label 'conv1 dgrad' at 0, 3 right offset -0.7,0
set label '6.52 µs' at 0.0434395, 3 offset 0.6,0 textcolor '#333333'
set label 'conv1 update' at 0, 4 right offset -0.7,0
set label '0.653 µs' at 0.00435126, 4 offset 0.6,0 textcolor '#333333'
set label 'conv2 forward' at 0, 5 right offset -0.7,0
set label '68.9 µs' at 0.459043, 5 offset 0.6,0 textcolor '#333333'
set label 'conv2 dgrad' at 0, 6 right offset -0.7,0
set label '67.8 µs' at 0.451709, 6 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad' at 0, 7 right offset -0.7,0
set label '118 µs' at 0.784174, 7 offset 0.6,0 textcolor '#333333'
set label 'conv3 forward' at 0, 8 right offset -0.7,0
set label '61.9 µs' at 0.412029, 8 offset 0.6,0 textcolor '#333333'
set label 'conv3 dgrad' at 0, 9 right offset -0.7,0
set label '60.1 µs' at 0.400155, 9 offset 0.6,0 textcolor '#333333'
set label 'conv3 wgrad' at 0, 10 right offset -0.7,0
set label '50.4 µs' at 0.335643, 10 offset 0.6,0 textcolor '#333333'
set label 'conv4 forward' at 0, 11 right offset -0.7,0
set label '98.8 µs' at 0.658176, 11 offset 0.6,0 textcolor '#333333'
set label 'conv4 dgrad' at 0, 12 right offset -0.7,0
set label '96.4 µs' at 0.641774, 12 offset 0.6,0 textcolor '#333333'
set label 'conv4 wgrad' at 0, 13 right offset -0.7,0
set label '75.3 µs' at 0.501413, 13 offset 0.6,0 textcolor '#333333'
set label 'conv5 forward' at 0, 14 right offset -0.7,0
set label '80.1 µs' at 0.533269, 14 offset 0.6,0 textcolor '#333333'
set label 'conv5 dgrad' at 0, 15 right offset -0.7,0
set label '65.7 µs' at 0.437779, 15 offset 0.6,0 textcolor '#333333'
set label 'conv5 wgrad' at 0, 16 right offset -0.7,0
set label '62.4 µs' at 0.415462, 16 offset 0.6,0 textcolor '#333333'
set label 'conv6 forward' at 0, 17 right offset -0.7,0
set label '150 µs' at 1, 17 offset 0.6,0 textcolor '#333333'
set label 'conv6 dgrad' at 0, 18 right offset -0.7,0
set label '95.6 µs' at 0.636733, 18 offset 0.6,0 textcolor '#333333'
set label 'conv6 wgrad' at 0, 19 right offset -0.7,0
set label '53.4 µs' at 0.355362, 19 offset 0.6,0 textcolor '#333333'
set label 'pool1 forward' at 0, 20 right offset -0.7,0
set label '7.11 µs' at 0.047316, 20 offset 0.6,0 textcolor '#333333'
set label 'pool1 dgrad' at 0, 21 right offset -0.7,0
set label '13.3 µs' at 0.08857, 21 offset 0.6,0 textcolor '#333333'
set label 'pool2 forward' at 0, 22 right offset -0.7,0
set label '4.34 µs' at 0.0288849, 22 offset 0.6,0 textcolor '#333333'
set label 'pool2 dgrad' at 0, 23 right offset -0.7,0
set label '12.5 µs' at 0.0833267, 23 offset 0.6,0 textcolor '#333333'
set label 'pool3 forward' at 0, 24 right offset -0.7,0
set label '2.73 µs' at 0.0181477, 24 offset 0.6,0 textcolor '#333333'
set label 'pool3 dgrad' at 0, 25 right offset -0.7,0
set label '19.2 µs' at 0.127895, 25 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 26 right offset -0.7,0
set label '10.3 µs' at 0.0686132, 26 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 27 right offset -0.7,0
set label '11.0 µs' at 0.0731583, 27 offset 0.6,0 textcolor '#333333'
set label 'fc1 wgrad' at 0, 28 right offset -0.7,0
set label '9.75 µs' at 0.0649327, 28 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward' at 0, 29 right offset -0.7,0
set label '3.37 µs' at 0.0224712, 29 offset 0.6,0 textcolor '#333333'
set label 'fc2 dgrad' at 0, 30 right offset -0.7,0
set label '5.69 µs' at 0.0378963, 30 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad' at 0, 31 right offset -0.7,0
set label '4.27 µs' at 0.0284544, 31 offset 0.6,0 textcolor '#333333'
set label 'loss forward' at 0, 32 right offset -0.7,0
set label '2.88 µs' at 0.0191762, 32 offset 0.6,0 textcolor '#333333'
set label 'other layers update' at 0, 33 right offset -0.7,0
set label '11.6 µs' at 0.0769413, 33 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN, 9.19, heuristic' at screen 16/width, first 34.3 font 'sans-serif Bold,13'
set label 'conv1 forward' at 0, 35.3 right offset -0.7,0
set label '21.5 µs' at 0.143369, 35.3 offset 0.6,0 textcolor '#333333'
set label 'conv1 wgrad' at 0, 36.3 right offset -0.7,0
set label '34.4 µs' at 0.229159, 36.3 offset 0.6,0 textcolor '#333333'
set label 'conv1 dgrad' at 0, 37.3 right offset -0.7,0
set label '6.50 µs' at 0.0432597, 37.3 offset 0.6,0 textcolor '#333333'
set label 'conv1 update' at 0, 38.3 right offset -0.7,0
set label '0.645 µs' at 0.00429465, 38.3 offset 0.6,0 textcolor '#333333'
set label 'conv2 forward' at 0, 39.3 right offset -0.7,0
set label '69.7 µs' at 0.464131, 39.3 offset 0.6,0 textcolor '#333333'
set label 'conv2 dgrad' at 0, 40.3 right offset -0.7,0
set label '67.8 µs' at 0.45119, 40.3 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad' at 0, 41.3 right offset -0.7,0
set label '118 µs' at 0.783323, 41.3 offset 0.6,0 textcolor '#333333'
set label 'conv3 forward' at 0, 42.3 right offset -0.7,0
set label '61.8 µs' at 0.411378, 42.3 offset 0.6,0 textcolor '#333333'
set label 'conv3 dgrad' at 0, 43.3 right offset -0.7,0
set label '60.2 µs' at 0.400843, 43.3 offset 0.6,0 textcolor '#333333'
set label 'conv3 wgrad' at 0, 44.3 right offset -0.7,0
set label '50.7 µs' at 0.337521, 44.3 offset 0.6,0 textcolor '#333333'
set label 'conv4 forward' at 0, 45.3 right offset -0.7,0
set label '98.9 µs' at 0.658389, 45.3 offset 0.6,0 textcolor '#333333'
set label 'conv4 dgrad' at 0, 46.3 right offset -0.7,0
set label '96.5 µs' at 0.642766, 46.3 offset 0.6,0 textcolor '#333333'
set label 'conv4 wgrad' at 0, 47.3 right offset -0.7,0
set label '75.7 µs' at 0.503886, 47.3 offset 0.6,0 textcolor '#333333'
set label 'conv5 forward' at 0, 48.3 right offset -0.7,0
set label '80.2 µs' at 0.533833, 48.3 offset 0.6,0 textcolor '#333333'
set label 'conv5 dgrad' at 0, 49.3 right offset -0.7,0
set label '65.3 µs' at 0.434991, 49.3 offset 0.6,0 textcolor '#333333'
set label 'conv5 wgrad' at 0, 50.3 right offset -0.7,0
set label '62.2 µs' at 0.413854, 50.3 offset 0.6,0 textcolor '#333333'
set label 'conv6 forward' at 0, 51.3 right offset -0.7,0
set label '150 µs' at 0.996314, 51.3 offset 0.6,0 textcolor '#333333'
set label 'conv6 dgrad' at 0, 52.3 right offset -0.7,0
set label '95.6 µs' at 0.636632, 52.3 offset 0.6,0 textcolor '#333333'
set label 'conv6 wgrad' at 0, 53.3 right offset -0.7,0
set label '53.3 µs' at 0.354607, 53.3 offset 0.6,0 textcolor '#333333'
set label 'pool1 forward' at 0, 54.3 right offset -0.7,0
set label '7.12 µs' at 0.0473985, 54.3 offset 0.6,0 textcolor '#333333'
set label 'pool1 dgrad' at 0, 55.3 right offset -0.7,0
set label '13.2 µs' at 0.0880976, 55.3 offset 0.6,0 textcolor '#333333'
set label 'pool2 forward' at 0, 56.3 right offset -0.7,0
set label '4.32 µs' at 0.028793, 56.3 offset 0.6,0 textcolor '#333333'
set label 'pool2 dgrad' at 0, 57.3 right offset -0.7,0
set label '12.5 µs' at 0.0829638, 57.3 offset 0.6,0 textcolor '#333333'
set label 'pool3 forward' at 0, 58.3 right offset -0.7,0
set label '2.72 µs' at 0.0181057, 58.3 offset 0.6,0 textcolor '#333333'
set label 'pool3 dgrad' at 0, 59.3 right offset -0.7,0
set label '19.3 µs' at 0.128317, 59.3 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 60.3 right offset -0.7,0
set label '10.3 µs' at 0.0686784, 60.3 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 61.3 right offset -0.7,0
set label '11.0 µs' at 0.0730361, 61.3 offset 0.6,0 textcolor '#333333'
set label 'fc1 wgrad' at 0, 62.3 right offset -0.7,0
set label '9.74 µs' at 0.0648262, 62.3 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward' at 0, 63.3 right offset -0.7,0
set label '3.37 µs' at 0.0224611, 63.3 offset 0.6,0 textcolor '#333333'
set label 'fc2 dgrad' at 0, 64.3 right offset -0.7,0
set label '5.69 µs' at 0.0378593, 64.3 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad' at 0, 65.3 right offset -0.7,0
set label '4.23 µs' at 0.0281949, 65.3 offset 0.6,0 textcolor '#333333'
set label 'loss forward' at 0, 66.3 right offset -0.7,0
set label '2.86 µs' at 0.0190464, 66.3 offset 0.6,0 textcolor '#333333'
set label 'other layers update' at 0, 67.3 right offset -0.7,0
set label '11.5 µs' at 0.0764352, 67.3 offset 0.6,0 textcolor '#333333'

set lmargin at screen 159/width
set rmargin at screen 1 - 87/width
set tmargin at screen 1 - 62/height
set bmargin at screen 12/height
set xrange [0:1]
set yrange [67.8:-0.5]
unset key
unset tics
unset border
set style fill solid noborder
plot data using ($2/2):1:($2/2):(0.36):3 with boxxyerror linecolor rgb variable

if (strstrt(GPVAL_TERMINALS, 'pngcairo')) {
    set terminal pngcairo size 2*width,2*height rounded noenhanced font 'sans-serif,13' fontscale 1.5 linewidth 2 pointscale 2
    set output stem.'.png'
    replot
}

# To redraw, in this folder: gnuplot layers.gp
if (!exists('stem')) { stem = 'layers' }
data = 'layers.dat'
width = 760.0; height = 1259.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Time per layer in one step (a scale for each mode)' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'lenet5 on MNIST, batch 64, nesterov, fp32 · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set label 'CPU' at screen 16/width, first 0 font 'sans-serif Bold,13'
set label 'conv1 forward' at 0, 1 right offset -0.7,0
set label '77.0 µs' at 0.402854, 1 offset 0.6,0 textcolor '#333333'
set label 'conv1 wgrad' at 0, 2 right offset -0.7,0
set label '85.1 µs' at 0.445647, 2 offset 0.6,0 textcolor '#333333'
set label 'conv1 update' at 0, 3 right offset -0.7,0
set label '8.38 µs' at 0.043856, 3 offset 0.6,0 textcolor '#333333'
set label 'conv2 forward' at 0, 4 right offset -0.7,0
set label '191 µs' at 1, 4 offset 0.6,0 textcolor '#333333'
set label 'conv2 dgrad' at 0, 5 right offset -0.7,0
set label '103 µs' at 0.539253, 5 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad' at 0, 6 right offset -0.7,0
set label '139 µs' at 0.727573, 6 offset 0.6,0 textcolor '#333333'
set label 'conv2 update' at 0, 7 right offset -0.7,0
set label '25.3 µs' at 0.132222, 7 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 8 right offset -0.7,0
set label '67.7 µs' at 0.354146, 8 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 9 right offset -0.7,0
set label '64.1 µs' at 0.335612, 9 offset 0.6,0 textcolor '#333333'
set label 'fc1 wgrad' at 0, 10 right offset -0.7,0
set label '42.0 µs' at 0.219856, 10 offset 0.6,0 textcolor '#333333'
set label 'fc1 update' at 0, 11 right offset -0.7,0
set label '11.3 µs' at 0.0593278, 11 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward' at 0, 12 right offset -0.7,0
set label '5.03 µs' at 0.0263168, 12 offset 0.6,0 textcolor '#333333'
set label 'fc2 dgrad' at 0, 13 right offset -0.7,0
set label '12.6 µs' at 0.0656977, 13 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad' at 0, 14 right offset -0.7,0
set label '3.11 µs' at 0.0162779, 14 offset 0.6,0 textcolor '#333333'
set label 'fc2 update' at 0, 15 right offset -0.7,0
set label '1.13 µs' at 0.005904, 15 offset 0.6,0 textcolor '#333333'
set label 'all waiting' at 0, 16 right offset -0.7,0
set label '115 µs' at 0.602988, 16 offset 0.6,0 textcolor '#333333'
set label 'CUDA' at screen 16/width, first 17.3 font 'sans-serif Bold,13'
set label 'conv1+pool1 forward' at 0, 18.3 right offset -0.7,0
set label '3.03 µs' at 0.158606, 18.3 offset 0.6,0 textcolor '#333333'
set label 'conv2+pool2 forward' at 0, 19.3 right offset -0.7,0
set label '10.3 µs' at 0.537427, 19.3 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 20.3 right offset -0.7,0
set label '5.38 µs' at 0.281826, 20.3 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 21.3 right offset -0.7,0
set label '5.03 µs' at 0.263296, 21.3 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward+loss+dgrad' at 0, 22.3 right offset -0.7,0
set label '2.94 µs' at 0.153737, 22.3 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad, conv2 dgrad, conv1 wgrad…' at 0, 23.3 right offset -0.7,0
set label '19.1 µs' at 1, 23.3 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad, conv1 update, conv2 update' at 0, 24.3 right offset -0.7,0
set label '2.29 µs' at 0.12008, 24.3 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at screen 16/width, first 25.6 font 'sans-serif Bold,13'
set label 'conv1 forward' at 0, 26.6 right offset -0.7,0
set label '10.5 µs' at 0.449756, 26.6 offset 0.6,0 textcolor '#333333'
set label 'conv1 wgrad' at 0, 27.6 right offset -0.7,0
set label '23.3 µs' at 1, 27.6 offset 0.6,0 textcolor '#333333'
set label 'conv1 dgrad' at 0, 28.6 right offset -0.7,0
set label '1.10 µs' at 0.0471173, 28.6 offset 0.6,0 textcolor '#333333'
set label 'conv1 update' at 0, 29.6 right offset -0.7,0
set label '0.708 µs' at 0.0303264, 29.6 offset 0.6,0 textcolor '#333333'
set label 'conv2 forward' at 0, 30.6 right offset -0.7,0
set label '17.4 µs' at 0.746766, 30.6 offset 0.6,0 textcolor '#333333'
set label 'conv2 dgrad' at 0, 31.6 right offset -0.7,0
set label '19.3 µs' at 0.828279, 31.6 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad' at 0, 32.6 right offset -0.7,0
set label '23.0 µs' at 0.987278, 32.6 offset 0.6,0 textcolor '#333333'
set label 'pool1 forward' at 0, 33.6 right offset -0.7,0
set label '2.83 µs' at 0.121391, 33.6 offset 0.6,0 textcolor '#333333'
set label 'pool1 dgrad' at 0, 34.6 right offset -0.7,0
set label '4.98 µs' at 0.213227, 34.6 offset 0.6,0 textcolor '#333333'
set label 'pool2 forward' at 0, 35.6 right offset -0.7,0
set label '2.15 µs' at 0.09205, 35.6 offset 0.6,0 textcolor '#333333'
set label 'pool2 dgrad' at 0, 36.6 right offset -0.7,0
set label '5.37 µs' at 0.230146, 36.6 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 37.6 right offset -0.7,0
set label '8.06 µs' at 0.34507, 37.6 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 38.6 right offset -0.7,0
set label '6.47 µs' at 0.277264, 38.6 offset 0.6,0 textcolor '#333333'
set label 'fc1 wgrad' at 0, 39.6 right offset -0.7,0
set label '6.23 µs' at 0.266898, 39.6 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward' at 0, 40.6 right offset -0.7,0
set label '3.15 µs' at 0.134927, 40.6 offset 0.6,0 textcolor '#333333'
set label 'fc2 dgrad' at 0, 41.6 right offset -0.7,0
set label '5.70 µs' at 0.244025, 41.6 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad' at 0, 42.6 right offset -0.7,0
set label '4.27 µs' at 0.182772, 42.6 offset 0.6,0 textcolor '#333333'
set label 'loss forward' at 0, 43.6 right offset -0.7,0
set label '2.42 µs' at 0.10353, 43.6 offset 0.6,0 textcolor '#333333'
set label 'other layers update' at 0, 44.6 right offset -0.7,0
set label '2.40 µs' at 0.102759, 44.6 offset 0.6,0 textcolor '#333333'

set lmargin at screen 326/width
set rmargin at screen 1 - 87/width
set tmargin at screen 1 - 62/height
set bmargin at screen 12/height
set xrange [0:1]
set yrange [45.1:-0.5]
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

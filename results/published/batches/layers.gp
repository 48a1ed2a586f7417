# To redraw, in this folder: gnuplot layers.gp
if (!exists('stem')) { stem = 'layers' }
data = 'layers.dat'
width = 760.0; height = 2478.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Time per layer in one step (a scale for each mode)' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'lenet5 on MNIST, nesterov, fp32 · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set label 'CPU, batch 16' at screen 16/width, first 0 font 'sans-serif Bold,13'
set label 'conv1 forward' at 0, 1 right offset -0.7,0
set label '23.9 µs' at 0.00724648, 1 offset 0.6,0 textcolor '#333333'
set label 'conv1 wgrad' at 0, 2 right offset -0.7,0
set label '20.5 µs' at 0.00620945, 2 offset 0.6,0 textcolor '#333333'
set label 'conv1 update' at 0, 3 right offset -0.7,0
set label '7.85 µs' at 0.00238263, 3 offset 0.6,0 textcolor '#333333'
set label 'conv2 forward' at 0, 4 right offset -0.7,0
set label '58.4 µs' at 0.0177039, 4 offset 0.6,0 textcolor '#333333'
set label 'conv2 dgrad' at 0, 5 right offset -0.7,0
set label '32.4 µs' at 0.00983876, 5 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad' at 0, 6 right offset -0.7,0
set label '30.6 µs' at 0.00927655, 6 offset 0.6,0 textcolor '#333333'
set label 'conv2 update' at 0, 7 right offset -0.7,0
set label '25.5 µs' at 0.00773375, 7 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 8 right offset -0.7,0
set label '20.4 µs' at 0.00620399, 8 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 9 right offset -0.7,0
set label '25.5 µs' at 0.00772404, 9 offset 0.6,0 textcolor '#333333'
set label 'fc1 wgrad' at 0, 10 right offset -0.7,0
set label '14.1 µs' at 0.00426919, 10 offset 0.6,0 textcolor '#333333'
set label 'fc1 update' at 0, 11 right offset -0.7,0
set label '12.8 µs' at 0.00386991, 11 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward' at 0, 12 right offset -0.7,0
set label '3.82 µs' at 0.00115839, 12 offset 0.6,0 textcolor '#333333'
set label 'fc2 dgrad' at 0, 13 right offset -0.7,0
set label '8.35 µs' at 0.00253311, 13 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad' at 0, 14 right offset -0.7,0
set label '1.17 µs' at 0.000353768, 14 offset 0.6,0 textcolor '#333333'
set label 'fc2 update' at 0, 15 right offset -0.7,0
set label '0.862 µs' at 0.000261534, 15 offset 0.6,0 textcolor '#333333'
set label 'all waiting' at 0, 16 right offset -0.7,0
set label '62.9 µs' at 0.0190892, 16 offset 0.6,0 textcolor '#333333'
set label 'CPU, batch 1024' at screen 16/width, first 17.3 font 'sans-serif Bold,13'
set label 'conv1 forward' at 0, 18.3 right offset -0.7,0
set label '1.27 ms' at 0.386669, 18.3 offset 0.6,0 textcolor '#333333'
set label 'conv1 wgrad' at 0, 19.3 right offset -0.7,0
set label '1.38 ms' at 0.417209, 19.3 offset 0.6,0 textcolor '#333333'
set label 'conv1 update' at 0, 20.3 right offset -0.7,0
set label '11.6 µs' at 0.00353404, 20.3 offset 0.6,0 textcolor '#333333'
set label 'conv2 forward' at 0, 21.3 right offset -0.7,0
set label '3.30 ms' at 1, 21.3 offset 0.6,0 textcolor '#333333'
set label 'conv2 dgrad' at 0, 22.3 right offset -0.7,0
set label '1.81 ms' at 0.550326, 22.3 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad' at 0, 23.3 right offset -0.7,0
set label '2.31 ms' at 0.69946, 23.3 offset 0.6,0 textcolor '#333333'
set label 'conv2 update' at 0, 24.3 right offset -0.7,0
set label '26.2 µs' at 0.00794643, 24.3 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 25.3 right offset -0.7,0
set label '1.12 ms' at 0.339944, 25.3 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 26.3 right offset -0.7,0
set label '1.16 ms' at 0.352642, 26.3 offset 0.6,0 textcolor '#333333'
set label 'fc1 wgrad' at 0, 27.3 right offset -0.7,0
set label '921 µs' at 0.279456, 27.3 offset 0.6,0 textcolor '#333333'
set label 'fc1 update' at 0, 28.3 right offset -0.7,0
set label '31.9 µs' at 0.0096819, 28.3 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward' at 0, 29.3 right offset -0.7,0
set label '39.0 µs' at 0.0118188, 29.3 offset 0.6,0 textcolor '#333333'
set label 'fc2 dgrad' at 0, 30.3 right offset -0.7,0
set label '162 µs' at 0.0490318, 30.3 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad' at 0, 31.3 right offset -0.7,0
set label '47.8 µs' at 0.0144963, 31.3 offset 0.6,0 textcolor '#333333'
set label 'fc2 update' at 0, 32.3 right offset -0.7,0
set label '3.58 µs' at 0.00108467, 32.3 offset 0.6,0 textcolor '#333333'
set label 'all waiting' at 0, 33.3 right offset -0.7,0
set label '1.86 ms' at 0.563496, 33.3 offset 0.6,0 textcolor '#333333'
set label 'CUDA, batch 16' at screen 16/width, first 34.6 font 'sans-serif Bold,13'
set label 'conv1+pool1 forward' at 0, 35.6 right offset -0.7,0
set label '2.97 µs' at 0.0152909, 35.6 offset 0.6,0 textcolor '#333333'
set label 'conv2+pool2 forward' at 0, 36.6 right offset -0.7,0
set label '5.02 µs' at 0.025861, 36.6 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 37.6 right offset -0.7,0
set label '4.31 µs' at 0.0221968, 37.6 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 38.6 right offset -0.7,0
set label '3.23 µs' at 0.0166257, 38.6 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward+loss+dgrad' at 0, 39.6 right offset -0.7,0
set label '2.79 µs' at 0.0143787, 39.6 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad, conv2 dgrad, conv1 wgrad…' at 0, 40.6 right offset -0.7,0
set label '8.58 µs' at 0.0441926, 40.6 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad, conv1 update, conv2 update' at 0, 41.6 right offset -0.7,0
set label '2.13 µs' at 0.0109824, 41.6 offset 0.6,0 textcolor '#333333'
set label 'CUDA, batch 1024' at screen 16/width, first 42.9 font 'sans-serif Bold,13'
set label 'conv1+pool1 forward' at 0, 43.9 right offset -0.7,0
set label '24.7 µs' at 0.127409, 43.9 offset 0.6,0 textcolor '#333333'
set label 'conv2+pool2 forward' at 0, 44.9 right offset -0.7,0
set label '111 µs' at 0.570484, 44.9 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 45.9 right offset -0.7,0
set label '29.1 µs' at 0.150131, 45.9 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 46.9 right offset -0.7,0
set label '41.2 µs' at 0.212176, 46.9 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward+loss+dgrad' at 0, 47.9 right offset -0.7,0
set label '9.61 µs' at 0.0495266, 47.9 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad, fc1 wgrad, conv2 dgrad' at 0, 48.9 right offset -0.7,0
set label '194 µs' at 1, 48.9 offset 0.6,0 textcolor '#333333'
set label 'conv1 wgrad, conv2 update' at 0, 49.9 right offset -0.7,0
set label '21.9 µs' at 0.112721, 49.9 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad, conv1 update' at 0, 50.9 right offset -0.7,0
set label '6.43 µs' at 0.0331586, 50.9 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN, batch 16' at screen 16/width, first 52.2 font 'sans-serif Bold,13'
set label 'conv1 forward' at 0, 53.2 right offset -0.7,0
set label '6.18 µs' at 0.0362967, 53.2 offset 0.6,0 textcolor '#333333'
set label 'conv1 wgrad' at 0, 54.2 right offset -0.7,0
set label '16.6 µs' at 0.0974194, 54.2 offset 0.6,0 textcolor '#333333'
set label 'conv1 dgrad' at 0, 55.2 right offset -0.7,0
set label '1.11 µs' at 0.00649854, 55.2 offset 0.6,0 textcolor '#333333'
set label 'conv1 update' at 0, 56.2 right offset -0.7,0
set label '0.709 µs' at 0.00416212, 56.2 offset 0.6,0 textcolor '#333333'
set label 'conv2 forward' at 0, 57.2 right offset -0.7,0
set label '16.9 µs' at 0.0989809, 57.2 offset 0.6,0 textcolor '#333333'
set label 'conv2 dgrad' at 0, 58.2 right offset -0.7,0
set label '11.5 µs' at 0.0674099, 58.2 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad' at 0, 59.2 right offset -0.7,0
set label '11.9 µs' at 0.0697463, 59.2 offset 0.6,0 textcolor '#333333'
set label 'pool1 forward' at 0, 60.2 right offset -0.7,0
set label '2.36 µs' at 0.01386, 60.2 offset 0.6,0 textcolor '#333333'
set label 'pool1 dgrad' at 0, 61.2 right offset -0.7,0
set label '3.03 µs' at 0.0177873, 61.2 offset 0.6,0 textcolor '#333333'
set label 'pool2 forward' at 0, 62.2 right offset -0.7,0
set label '2.01 µs' at 0.011823, 62.2 offset 0.6,0 textcolor '#333333'
set label 'pool2 dgrad' at 0, 63.2 right offset -0.7,0
set label '2.48 µs' at 0.0145469, 63.2 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 64.2 right offset -0.7,0
set label '5.94 µs' at 0.0348819, 64.2 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 65.2 right offset -0.7,0
set label '5.14 µs' at 0.0301504, 65.2 offset 0.6,0 textcolor '#333333'
set label 'fc1 wgrad' at 0, 66.2 right offset -0.7,0
set label '4.63 µs' at 0.0271565, 66.2 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward' at 0, 67.2 right offset -0.7,0
set label '3.13 µs' at 0.0183861, 67.2 offset 0.6,0 textcolor '#333333'
set label 'fc2 dgrad' at 0, 68.2 right offset -0.7,0
set label '3.46 µs' at 0.0202881, 68.2 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad' at 0, 69.2 right offset -0.7,0
set label '3.52 µs' at 0.0206638, 69.2 offset 0.6,0 textcolor '#333333'
set label 'loss forward' at 0, 70.2 right offset -0.7,0
set label '2.42 µs' at 0.0142005, 70.2 offset 0.6,0 textcolor '#333333'
set label 'other layers update' at 0, 71.2 right offset -0.7,0
set label '2.42 µs' at 0.0142299, 71.2 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN, batch 1024' at screen 16/width, first 72.5 font 'sans-serif Bold,13'
set label 'conv1 forward' at 0, 73.5 right offset -0.7,0
set label '79.7 µs' at 0.468042, 73.5 offset 0.6,0 textcolor '#333333'
set label 'conv1 wgrad' at 0, 74.5 right offset -0.7,0
set label '157 µs' at 0.919123, 74.5 offset 0.6,0 textcolor '#333333'
set label 'conv1 dgrad' at 0, 75.5 right offset -0.7,0
set label '2.75 µs' at 0.0161436, 75.5 offset 0.6,0 textcolor '#333333'
set label 'conv1 update' at 0, 76.5 right offset -0.7,0
set label '0.718 µs' at 0.00421495, 76.5 offset 0.6,0 textcolor '#333333'
set label 'conv2 forward' at 0, 77.5 right offset -0.7,0
set label '111 µs' at 0.650682, 77.5 offset 0.6,0 textcolor '#333333'
set label 'conv2 dgrad' at 0, 78.5 right offset -0.7,0
set label '117 µs' at 0.686597, 78.5 offset 0.6,0 textcolor '#333333'
set label 'conv2 wgrad' at 0, 79.5 right offset -0.7,0
set label '170 µs' at 1, 79.5 offset 0.6,0 textcolor '#333333'
set label 'pool1 forward' at 0, 80.5 right offset -0.7,0
set label '27.7 µs' at 0.162393, 80.5 offset 0.6,0 textcolor '#333333'
set label 'pool1 dgrad' at 0, 81.5 right offset -0.7,0
set label '60.0 µs' at 0.352107, 81.5 offset 0.6,0 textcolor '#333333'
set label 'pool2 forward' at 0, 82.5 right offset -0.7,0
set label '6.89 µs' at 0.0404471, 82.5 offset 0.6,0 textcolor '#333333'
set label 'pool2 dgrad' at 0, 83.5 right offset -0.7,0
set label '56.7 µs' at 0.333093, 83.5 offset 0.6,0 textcolor '#333333'
set label 'fc1 forward' at 0, 84.5 right offset -0.7,0
set label '29.2 µs' at 0.171404, 84.5 offset 0.6,0 textcolor '#333333'
set label 'fc1 dgrad' at 0, 85.5 right offset -0.7,0
set label '30.1 µs' at 0.176834, 85.5 offset 0.6,0 textcolor '#333333'
set label 'fc1 wgrad' at 0, 86.5 right offset -0.7,0
set label '38.9 µs' at 0.228417, 86.5 offset 0.6,0 textcolor '#333333'
set label 'fc2 forward' at 0, 87.5 right offset -0.7,0
set label '4.29 µs' at 0.0251723, 87.5 offset 0.6,0 textcolor '#333333'
set label 'fc2 dgrad' at 0, 88.5 right offset -0.7,0
set label '4.71 µs' at 0.0276613, 88.5 offset 0.6,0 textcolor '#333333'
set label 'fc2 wgrad' at 0, 89.5 right offset -0.7,0
set label '8.06 µs' at 0.0473096, 89.5 offset 0.6,0 textcolor '#333333'
set label 'loss forward' at 0, 90.5 right offset -0.7,0
set label '2.65 µs' at 0.0155566, 90.5 offset 0.6,0 textcolor '#333333'
set label 'other layers update' at 0, 91.5 right offset -0.7,0
set label '2.40 µs' at 0.0140655, 91.5 offset 0.6,0 textcolor '#333333'

set lmargin at screen 326/width
set rmargin at screen 1 - 87/width
set tmargin at screen 1 - 62/height
set bmargin at screen 12/height
set xrange [0:1]
set yrange [92:-0.5]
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

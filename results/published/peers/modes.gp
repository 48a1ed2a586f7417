# To redraw, in this folder: gnuplot modes.gp
if (!exists('stem')) { stem = 'modes' }
data = 'modes.dat'
width = 760.0; height = 952.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Training speed (longer is faster; a scale for each group)' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'Time per epoch, or for the steps given · lenet5, lenet5-classic, mlp, vgg on MNIST, nesterov · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set label 'lenet5, batch 64, 938 steps, fp32' at screen 16/width, first 0 font 'sans-serif Bold,13'
set label 'CPU' at 0, 1 right offset -0.7,0
set label '922 ms' at 0.0432609, 1 offset 0.6,0 textcolor '#333333'
set label 'CUDA' at 0, 2 right offset -0.7,0
set label '39.9 ms, 23.1× the CPU' at 1, 2 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at 0, 3 right offset -0.7,0
set label '128 ms, 7.21× the CPU' at 0.312118, 3 offset 0.6,0 textcolor '#333333'
set label 'PyTorch' at 0, 4 right offset -0.7,0
set label '211 ms, 4.38× the CPU' at 0.189389, 4 offset 0.6,0 textcolor '#333333'
set label 'JAX' at 0, 5 right offset -0.7,0
set label '171 ms, 5.39× the CPU' at 0.233229, 5 offset 0.6,0 textcolor '#333333'
set label 'PyTorch CPU' at 0, 6 right offset -0.7,0
set label '7.03 s, 0.131× the CPU' at 0.00567421, 6 offset 0.6,0 textcolor '#333333'
set label 'lenet5, batch 1024, 59 steps, fp32' at screen 16/width, first 7.3 font 'sans-serif Bold,13'
set label 'CUDA' at 0, 8.3 right offset -0.7,0
set label '26.1 ms' at 1, 8.3 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at 0, 9.3 right offset -0.7,0
set label '50.9 ms' at 0.51221, 9.3 offset 0.6,0 textcolor '#333333'
set label 'PyTorch' at 0, 10.3 right offset -0.7,0
set label '57.8 ms' at 0.451523, 10.3 offset 0.6,0 textcolor '#333333'
set label 'JAX' at 0, 11.3 right offset -0.7,0
set label '62.3 ms' at 0.418439, 11.3 offset 0.6,0 textcolor '#333333'
set label 'lenet5-classic, batch 64, 938 steps, fp32' at screen 16/width, first 12.6 font 'sans-serif Bold,13'
set label 'CPU' at 0, 13.6 right offset -0.7,0
set label '311 ms' at 0.0875925, 13.6 offset 0.6,0 textcolor '#333333'
set label 'CUDA' at 0, 14.6 right offset -0.7,0
set label '27.2 ms, 11.4× the CPU' at 1, 14.6 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at 0, 15.6 right offset -0.7,0
set label '106 ms, 2.94× the CPU' at 0.257321, 15.6 offset 0.6,0 textcolor '#333333'
set label 'PyTorch' at 0, 16.6 right offset -0.7,0
set label '238 ms, 1.30× the CPU' at 0.114273, 16.6 offset 0.6,0 textcolor '#333333'
set label 'PyTorch CPU' at 0, 17.6 right offset -0.7,0
set label '3.24 s, 0.0961× the CPU' at 0.00842046, 17.6 offset 0.6,0 textcolor '#333333'
set label 'mlp, batch 64, 938 steps, fp32' at screen 16/width, first 18.9 font 'sans-serif Bold,13'
set label 'CUDA' at 0, 19.9 right offset -0.7,0
set label '7.86 ms' at 1, 19.9 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at 0, 20.9 right offset -0.7,0
set label '41.1 ms' at 0.191307, 20.9 offset 0.6,0 textcolor '#333333'
set label 'PyTorch' at 0, 21.9 right offset -0.7,0
set label '101 ms' at 0.0780655, 21.9 offset 0.6,0 textcolor '#333333'
set label 'vgg, batch 64, 50 steps, fp32' at screen 16/width, first 23.2 font 'sans-serif Bold,13'
set label 'CPU' at 0, 24.2 right offset -0.7,0
set label '1.91 s' at 1, 24.2 offset 0.6,0 textcolor '#333333'
set label 'PyTorch CPU' at 0, 25.2 right offset -0.7,0
set label '3.68 s, 0.521× the CPU' at 0.520562, 25.2 offset 0.6,0 textcolor '#333333'
set label 'vgg, batch 64, 938 steps, fp32' at screen 16/width, first 26.5 font 'sans-serif Bold,13'
set label 'CUDA' at 0, 27.5 right offset -0.7,0
set label '1.45 s' at 0.706738, 27.5 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at 0, 28.5 right offset -0.7,0
set label '1.02 s' at 1, 28.5 offset 0.6,0 textcolor '#333333'
set label 'PyTorch' at 0, 29.5 right offset -0.7,0
set label '1.70 s' at 0.601345, 29.5 offset 0.6,0 textcolor '#333333'
set label 'vgg, batch 64, 938 steps, tf32' at screen 16/width, first 30.8 font 'sans-serif Bold,13'
set label 'CUDA+cuDNN' at 0, 31.8 right offset -0.7,0
set label '583 ms' at 1, 31.8 offset 0.6,0 textcolor '#333333'
set label 'PyTorch' at 0, 32.8 right offset -0.7,0
set label '825 ms' at 0.70602, 32.8 offset 0.6,0 textcolor '#333333'

set lmargin at screen 123/width
set rmargin at screen 1 - 195/width
set tmargin at screen 1 - 62/height
set bmargin at screen 12/height
set xrange [0:1]
set yrange [33.3:-0.5]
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

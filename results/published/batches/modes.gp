# To redraw, in this folder: gnuplot modes.gp
if (!exists('stem')) { stem = 'modes' }
data = 'modes.dat'
width = 760.0; height = 513.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Training speed (longer is faster)' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'Time per epoch · lenet5 on MNIST, nesterov, fp32 · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set label 'batch 16' at screen 16/width, first 0 font 'sans-serif Bold,13'
set label 'CPU' at 0, 1 right offset -0.7,0
set label '1.29 s' at 0.0202762, 1 offset 0.6,0 textcolor '#333333'
set label 'CUDA' at 0, 2 right offset -0.7,0
set label '93.7 ms, 13.8× the CPU' at 0.279419, 2 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at 0, 3 right offset -0.7,0
set label '363 ms, 3.55× the CPU' at 0.0720053, 3 offset 0.6,0 textcolor '#333333'
set label 'batch 64' at screen 16/width, first 4.3 font 'sans-serif Bold,13'
set label 'CPU' at 0, 5.3 right offset -0.7,0
set label '966 ms' at 0.0270848, 5.3 offset 0.6,0 textcolor '#333333'
set label 'CUDA' at 0, 6.3 right offset -0.7,0
set label '39.9 ms, 24.2× the CPU' at 0.655164, 6.3 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at 0, 7.3 right offset -0.7,0
set label '128 ms, 7.54× the CPU' at 0.204255, 7.3 offset 0.6,0 textcolor '#333333'
set label 'batch 256' at screen 16/width, first 8.6 font 'sans-serif Bold,13'
set label 'CPU' at 0, 9.6 right offset -0.7,0
set label '909 ms' at 0.0287842, 9.6 offset 0.6,0 textcolor '#333333'
set label 'CUDA' at 0, 10.6 right offset -0.7,0
set label '31.2 ms, 29.1× the CPU' at 0.838688, 10.6 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at 0, 11.6 right offset -0.7,0
set label '66.1 ms, 13.8× the CPU' at 0.39622, 11.6 offset 0.6,0 textcolor '#333333'
set label 'batch 1024' at screen 16/width, first 12.9 font 'sans-serif Bold,13'
set label 'CPU' at 0, 13.9 right offset -0.7,0
set label '894 ms' at 0.0292699, 13.9 offset 0.6,0 textcolor '#333333'
set label 'CUDA' at 0, 14.9 right offset -0.7,0
set label '26.2 ms, 34.2× the CPU' at 1, 14.9 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at 0, 15.9 right offset -0.7,0
set label '50.6 ms, 17.7× the CPU' at 0.5169, 15.9 offset 0.6,0 textcolor '#333333'

set lmargin at screen 123/width
set rmargin at screen 1 - 192/width
set tmargin at screen 1 - 62/height
set bmargin at screen 12/height
set xrange [0:1]
set yrange [16.4:-0.5]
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

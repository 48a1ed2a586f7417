# To redraw, in this folder: gnuplot versions.gp
if (!exists('stem')) { stem = 'versions' }
data = 'versions.dat'
width = 760.0; height = 237.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Time per epoch, or for the steps given (shorter is faster; a scale for each gr…' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'With 95% intervals · lenet5, lenet5-classic, mlp, vgg on MNIST, nesterov · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set label 'CUDA+cuDNN, vgg, batch 64, 938 steps' at screen 16/width, first 0 font 'sans-serif Bold,13'
set label 'fp32' at 0, 1 right offset -0.7,0
set label '1.02 s' at 1, 1 offset 0.6,0 textcolor '#333333'
set label 'tf32' at 0, 2 right offset -0.7,0
set label '583 ms (-43.1%)' at 0.569589, 2 offset 0.6,0 textcolor '#333333'
set label 'PyTorch, vgg, batch 64, 938 steps' at screen 16/width, first 3.3 font 'sans-serif Bold,13'
set label 'fp32' at 0, 4.3 right offset -0.7,0
set label '1.70 s' at 1, 4.3 offset 0.6,0 textcolor '#333333'
set label 'tf32' at 0, 5.3 right offset -0.7,0
set label '825 ms (-51.5%)' at 0.484872, 5.3 offset 0.6,0 textcolor '#333333'

set lmargin at screen 56/width
set rmargin at screen 1 - 139/width
set tmargin at screen 1 - 62/height
set bmargin at screen 12/height
set xrange [0:1]
set yrange [5.8:-0.5]
unset key
unset tics
unset border
set style fill solid noborder
plot data using ($2/2):1:($2/2):(0.36):3 with boxxyerror linecolor rgb variable, \
     data using 2:1:4:5 with xerrorbars pointtype -1 linecolor '#222222'

if (strstrt(GPVAL_TERMINALS, 'pngcairo')) {
    set terminal pngcairo size 2*width,2*height rounded noenhanced font 'sans-serif,13' fontscale 1.5 linewidth 2 pointscale 2
    set output stem.'.png'
    replot
}

# To redraw, in this folder: gnuplot versions.gp
if (!exists('stem')) { stem = 'versions' }
data = 'versions.dat'
width = 760.0; height = 204.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Time per epoch (shorter is faster)' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'With 95% intervals · vgg on MNIST, batch 64, nesterov, fp32 · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set label 'CUDA+cuDNN' at screen 16/width, first 0 font 'sans-serif Bold,13'
set label '9.14, autotune' at 0, 1 right offset -0.7,0
set label '1.02 s' at 0.62555, 1 offset 0.6,0 textcolor '#333333'
set label '9.14, heuristic' at 0, 2 right offset -0.7,0
set label '1.59 s (+55.1%)' at 0.982542, 2 offset 0.6,0 textcolor '#333333'
set label '9.19, autotune' at 0, 3 right offset -0.7,0
set label '1.02 s (+0.0%)' at 0.62561, 3 offset 0.6,0 textcolor '#333333'
set label '9.19, heuristic' at 0, 4 right offset -0.7,0
set label '1.59 s (+55.3%)' at 1, 4 offset 0.6,0 textcolor '#333333'

set lmargin at screen 126/width
set rmargin at screen 1 - 136/width
set tmargin at screen 1 - 62/height
set bmargin at screen 12/height
set xrange [0:1]
set yrange [4.5:-0.5]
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

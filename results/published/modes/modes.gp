# To redraw, in this folder: gnuplot modes.gp
if (!exists('stem')) { stem = 'modes' }
data = 'modes.dat'
width = 760.0; height = 152.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Training speed (longer is faster)' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'Time per epoch · lenet5 on MNIST, batch 64, nesterov, fp32 · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set label 'CPU' at 0, 0 right offset -0.7,0
set label '936 ms' at 0.0426703, 0 offset 0.6,0 textcolor '#333333'
set label 'CUDA' at 0, 1 right offset -0.7,0
set label '39.9 ms, 23.4× the CPU' at 1, 1 offset 0.6,0 textcolor '#333333'
set label 'CUDA+cuDNN' at 0, 2 right offset -0.7,0
set label '128 ms, 7.33× the CPU' at 0.312656, 2 offset 0.6,0 textcolor '#333333'

set lmargin at screen 123/width
set rmargin at screen 1 - 192/width
set tmargin at screen 1 - 62/height
set bmargin at screen 12/height
set xrange [0:1]
set yrange [2.5:-0.5]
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

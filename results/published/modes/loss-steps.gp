# To redraw, in this folder: gnuplot loss-steps.gp
if (!exists('stem')) { stem = 'loss-steps' }
data = 'loss-steps.dat'
width = 760.0; height = 469.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Loss against steps (equal curves lie inside each other)' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'lenet5 on MNIST, batch 64, nesterov, fp32 · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set xrange [0:971.32]
set xtics nomirror scale 0 ('0' 0, '200' 200, '400' 400, '600' 600, '800' 800)
set label 'step' at graph 0.5, screen 1 - 411/height center
set logscale y
set yrange [0.0487460294637:2.67799033156]
set ytics nomirror scale 0 ('0.05' 0.05, '0.1' 0.1, '0.2' 0.2, '0.5' 0.5, '1' 1, '2' 2)
set label 'training loss' at screen 22/width, graph 0.5 rotate by 90 center
set lmargin at screen 80/width
set rmargin at screen 1 - 48/width
set tmargin at screen 1 - 78/height
set bmargin at screen 1 - 368/height
set border 3 linecolor '#888888'
set tics textcolor '#333333'
set grid linetype 1 linecolor '#e6e6e6'
unset key

set style line 1 linecolor '#e69f00' linewidth 7 dashtype 1 pointtype 7 pointsize 0.7
set arrow from screen 80/width, 1 - 442/height rto screen 42/width, 0 nohead linestyle 1
set label 'CPU' at screen 130/width, 1 - 442/height
set style line 2 linecolor '#0072b2' linewidth 4 dashtype 1 pointtype 7 pointsize 0.7
set arrow from screen 251/width, 1 - 442/height rto screen 42/width, 0 nohead linestyle 2
set label 'CUDA' at screen 301/width, 1 - 442/height
set style line 3 linecolor '#009e73' linewidth 2 dashtype 1 pointtype 7 pointsize 0.7
set arrow from screen 422/width, 1 - 442/height rto screen 42/width, 0 nohead linestyle 3
set label 'CUDA+cuDNN' at screen 472/width, 1 - 442/height
plot data index 0 with lines linestyle 1, \
     data index 1 with lines linestyle 2, \
     data index 2 with lines linestyle 3

if (strstrt(GPVAL_TERMINALS, 'pngcairo')) {
    set terminal pngcairo size 2*width,2*height rounded noenhanced font 'sans-serif,13' fontscale 1.5 linewidth 2 pointscale 2
    set output stem.'.png'
    replot
}

# To redraw, in this folder: gnuplot loss-time.gp
if (!exists('stem')) { stem = 'loss-time' }
data = 'loss-time.dat'
width = 760.0; height = 469.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Loss against time (further left is faster)' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'lenet5 on MNIST, batch 64, nesterov, fp32 · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set logscale x
set xrange [2.8682063855e-05:1.21976524335]
set xtics nomirror scale 0 ('100 µs' 0.0001, '1 ms' 0.001, '10 ms' 0.01, '100 ms' 0.1, '1 s' 1)
set label 'training time' at graph 0.5, screen 1 - 411/height center
set logscale y
set yrange [0.0713694546292:2.63900861134]
set ytics nomirror scale 0 ('0.1' 0.1, '0.2' 0.2, '0.5' 0.5, '1' 1, '2' 2)
set label 'training loss' at screen 22/width, graph 0.5 rotate by 90 center
set lmargin at screen 72/width
set rmargin at screen 1 - 48/width
set tmargin at screen 1 - 78/height
set bmargin at screen 1 - 368/height
set border 3 linecolor '#888888'
set tics textcolor '#333333'
set grid linetype 1 linecolor '#e6e6e6'
unset key

set style line 1 linecolor '#e69f00' linewidth 2 dashtype 1 pointtype 7 pointsize 0.7
set arrow from screen 72/width, 1 - 442/height rto screen 42/width, 0 nohead linestyle 1
set label 'CPU' at screen 122/width, 1 - 442/height
set style line 2 linecolor '#0072b2' linewidth 2 dashtype 1 pointtype 7 pointsize 0.7
set arrow from screen 243/width, 1 - 442/height rto screen 42/width, 0 nohead linestyle 2
set label 'CUDA' at screen 293/width, 1 - 442/height
set style line 3 linecolor '#009e73' linewidth 2 dashtype 1 pointtype 7 pointsize 0.7
set arrow from screen 414/width, 1 - 442/height rto screen 42/width, 0 nohead linestyle 3
set label 'CUDA+cuDNN' at screen 464/width, 1 - 442/height
plot data index 0 with lines linestyle 1, \
     data index 1 with lines linestyle 2, \
     data index 2 with lines linestyle 3

if (strstrt(GPVAL_TERMINALS, 'pngcairo')) {
    set terminal pngcairo size 2*width,2*height rounded noenhanced font 'sans-serif,13' fontscale 1.5 linewidth 2 pointscale 2
    set output stem.'.png'
    replot
}

# To redraw, in this folder: gnuplot throughput.gp
if (!exists('stem')) { stem = 'throughput' }
data = 'throughput.dat'
width = 760.0; height = 469.0

set encoding utf8
set terminal svg size width,height dynamic rounded noenhanced font 'sans-serif,13' background 'white'
set output stem.'.svg'
set datafile separator whitespace
set label 'Throughput against batch size (higher is faster)' at screen 16/width, 1 - 22/height font 'sans-serif Bold,16' textcolor '#222222'
set label 'lenet5 on MNIST, nesterov, fp32 · NVIDIA H200' at screen 16/width, 1 - 44/height font ',12' textcolor '#555555'

set logscale x
set xrange [13.5479249978:1209.3364853]
set xtics nomirror scale 0 ('16' 16, '32' 32, '64' 64, '128' 128, '256' 256, '512' 512, '1,024' 1024)
set label 'batch size' at graph 0.5, screen 1 - 411/height center
set logscale y
set yrange [39772.0742704:2679377.35736]
set ytics nomirror scale 0 ('50,000' 50000, '100,000' 100000, '200,000' 200000, '500,000' 500000, '1,000,000' 1000000, '2,000,000' 2000000)
set label 'images per second' at screen 22/width, graph 0.5 rotate by 90 center
set lmargin at screen 118/width
set rmargin at screen 1 - 48/width
set tmargin at screen 1 - 78/height
set bmargin at screen 1 - 368/height
set border 3 linecolor '#888888'
set tics textcolor '#333333'
set grid linetype 1 linecolor '#e6e6e6'
unset key

set style line 1 linecolor '#e69f00' linewidth 2 dashtype 1 pointtype 7 pointsize 0.7
set arrow from screen 118/width, 1 - 442/height rto screen 42/width, 0 nohead linestyle 1
set label 'CPU' at screen 168/width, 1 - 442/height
set style line 2 linecolor '#0072b2' linewidth 2 dashtype 1 pointtype 7 pointsize 0.7
set arrow from screen 289/width, 1 - 442/height rto screen 42/width, 0 nohead linestyle 2
set label 'CUDA' at screen 339/width, 1 - 442/height
set style line 3 linecolor '#009e73' linewidth 2 dashtype 1 pointtype 7 pointsize 0.7
set arrow from screen 460/width, 1 - 442/height rto screen 42/width, 0 nohead linestyle 3
set label 'CUDA+cuDNN' at screen 510/width, 1 - 442/height
plot data index 0 with linespoints linestyle 1, \
     data index 1 with linespoints linestyle 2, \
     data index 2 with linespoints linestyle 3

if (strstrt(GPVAL_TERMINALS, 'pngcairo')) {
    set terminal pngcairo size 2*width,2*height rounded noenhanced font 'sans-serif,13' fontscale 1.5 linewidth 2 pointscale 2
    set output stem.'.png'
    replot
}

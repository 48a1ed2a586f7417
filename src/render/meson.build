sources += files(
  'canvas.c',
  'chart_bars.c',
  'chart_lines.c',
  'document.c',
  'formats.c',
  'gnuplot.c',
  'html.c',
  'junit.c',
  'markdown.c',
  'plain.c',
  'prometheus.c',
  'units.c',
)

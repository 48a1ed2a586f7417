sources += files(
  'canvas.c',
  'chart_bars.c',
  'chart_lines.c',
  'document.c',
  'formats.c',
  'gnuplot.c',
  'html.c',
  'markdown.c',
  'plain.c',
  'units.c',
)

sources += files(
  'context.c',
  'context_facts.c',
  'export.c',
  'figures_history.c',
  'figures_steps.c',
  'figures_sweeps.c',
  'figures_times.c',
  'nodes.c',
  'pivot.c',
  'recipe.c',
  'summary.c',
)

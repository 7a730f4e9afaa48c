decoder_sources += files(
  'budget.c',
  'call_tree.c',
  'diff.c',
  'figures.c',
  'process_tree.c',
  'profile.c',
  'ranking.c',
  'saved_report.c',
  'sites.c',
)

# Reads a saved report as a baseline.
decoder_dependencies += dependency('jansson', version: '>= 2.9')

decoder_sources += files(
  'caveats.c',
  'check.c',
  'filtered_listener.c',
  'input.c',
  'moment.c',
  'overview.c',
  'paths.c',
  'query.c',
  'report.c',
  'snapshot.c',
  'warnings.c',
)

decoder_sources += files(
  'metric.c',
  'moment.c',
)

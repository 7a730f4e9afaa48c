decoder_sources += files(
  'language.c',
  'python.c',
)

decoder_sources += files(
  'escape.c',
  'file.c',
  'json.c',
  'printer.c',
  'units.c',
)

# The library and the decoder each compile these with their own flags.
common_sources = files(
  'block.c',
  'fields.c',
  'function.c',
  'identity.c',
  'note.c',
  'process_record.c',
  'settings.c',
)

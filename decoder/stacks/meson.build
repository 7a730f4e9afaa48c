decoder_sources += files(
  'copy.c',
  'group.c',
  'interpreter.c',
  'names.c',
  'runtime.c',
  'rust_name.c',
  'short_name.c',
  'stacks.c',
  'trim.c',
  'wrappers.c',
)

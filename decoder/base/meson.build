decoder_sources += files(
  'error.c',
  'hash_map.c',
  'memory.c',
  'string_pool.c',
)

decoder_sources += files(
  'error.c',
  'hash_map.c',
  'memory.c',
  'pair_table.c',
  'string_pool.c',
  'suggestion.c',
  'units.c',
  'worker.c',
)

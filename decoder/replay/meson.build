decoder_sources += files(
  'ancestors.c',
  'inheritance.c',
  'live_table.c',
  'mappings.c',
  'modules.c',
  'notes.c',
  'play.c',
  'player.c',
  'pools.c',
  'replay.c',
  'resolver.c',
  'sampling.c',
)

decoder_sources += files(
  'block_reader.c',
  'ending.c',
  'feed.c',
  'input.c',
  'lane.c',
  'merge.c',
  'records.c',
  'tail.c',
  'trace.c',
)

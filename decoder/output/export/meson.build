decoder_sources += files(
  'csv.c',
  'export.c',
  'folded.c',
  'frames.c',
  'heaptrack.c',
  'massif.c',
  'massif_tree.c',
  'pprof.c',
)

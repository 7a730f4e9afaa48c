# The library and the decoder each compile these with their own flags.
common_sources = files(
  'allocator_entries.c',
  'area_notes.c',
  'block.c',
  'bpf.c',
  'cfi.c',
  'crc.c',
  'fields.c',
  'function.c',
  'identity.c',
  'interpreter.c',
  'note.c',
  'process_record.c',
  'ring.c',
  'settings.c',
  'snapshot.c',
)

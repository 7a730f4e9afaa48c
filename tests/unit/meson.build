synthetic_trace = declare_dependency(
  link_with: static_library('synthetic_trace', 'synthetic_trace.c', dependencies: decoder),
)

foreach name : [
  'analyses_model',
  'containers',
  'format',
  'growth',
  'graph',
  'identity',
  'interpreters',
  'map',
  'pack',
  'replay',
  'replay_fork',
  'replay_model',
  'rust_names',
  'settings',
  'sharing',
  'slices',
  'standing_notes',
  'text',
  'trace',
  'trace_damage',
  'worker',
]
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [decoder, cmocka, synthetic_trace]))
endforeach

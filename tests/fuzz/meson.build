# scripts/fuzz builds and runs these. In any other build they are only compiled, so none can rot.
foreach name : [
  'settings',
  'trace',
]
  source = 'fuzz_' + name + '.c'
  if get_option('fuzzers')
    executable('fuzz_' + name, source, dependencies: decoder, link_args: '-fsanitize=fuzzer')
  else
    static_library('fuzz_' + name, source, dependencies: decoder)
  endif
endforeach

executable('write_trace_seeds', 'write_trace_seeds.c', dependencies: [decoder, synthetic_trace])

# scripts/fuzz builds and runs these. In any other build they are only compiled, so none can rot.
# The paths start from the top of the tree, since a run must not depend on where that is.
seed_paths = [
  '-DHS_SEEDS="tests/fuzz/seeds"',
  '-DHS_SEED_IMAGE="tests/traces/version1/cache.hsi"',
]
foreach name : [
  'baseline',
  'elf',
  'image',
  'packed',
  'settings',
  'snapshot',
  'suppressions',
  'trace',
]
  source = 'fuzz_' + name + '.c'
  if get_option('fuzzers')
    executable('fuzz_' + name, source,
      c_args: seed_paths,
      dependencies: [decoder, synthetic_trace],
      link_args: '-fsanitize=fuzzer',
    )
  else
    static_library('fuzz_' + name, source, c_args: seed_paths, dependencies: decoder)
  endif
endforeach

executable('write_trace_seeds', 'write_trace_seeds.c', dependencies: [decoder, synthetic_trace])

# Small enough for the fuzzer's limit on length, with all its addresses in the first page.
# It names neither the source's folder nor the build's, so that every checkout has the same seed.
seed_library = custom_target('elf_seed',
  input: 'elf_seed.c',
  output: 'elf_seed.so',
  command: [cc.cmd_array(), '-g', '-O1', '-shared', '-fPIC', '-nostdlib', '-fvisibility=hidden',
            '-fdebug-prefix-map=@CURRENT_SOURCE_DIR@=fuzz',
            cc.get_supported_arguments('-fdebug-compilation-dir=/nonexistent'),
            '-fno-asynchronous-unwind-tables', '-Wl,-z,noseparate-code,-z,max-page-size=16,-z,norelro', '@INPUT@', '-o', '@OUTPUT@'],
)
executable('write_elf_seeds', 'write_elf_seeds.c',
  c_args: '-DHS_SEED_LIBRARY="@0@"'.format(seed_library.full_path()),
  link_depends: seed_library,
  dependencies: decoder,
)

executable('write_packed_seeds', 'write_packed_seeds.c',
  c_args: '-DHS_SEED_TRACE="@0@"'.format(meson.project_source_root() / 'tests/traces/version1/slim.hst'),
  dependencies: decoder,
)

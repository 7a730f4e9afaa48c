# libdwarf 20210528 has no pkg-config file. To choose a newer one, set PKG_CONFIG_PATH.
libdwarf = dependency('libdwarf', required: false, include_type: 'system')
if not libdwarf.found()
  libdwarf = declare_dependency(
    dependencies: cc.find_library('dwarf', has_headers: 'libdwarf/libdwarf.h'),
    compile_args: '-DHS_LIBDWARF_IN_SUBDIRECTORY',
  )
endif

decoder_dependencies += [
  libdwarf,
  dependency('libelf'),
  dependency('liblzma'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  cc.find_library('dl', required: false),
]

decoder_sources += files(
  'debuginfod.c',
  'demangle.c',
  'dwarf/compat.c',
  'dwarf/debug_info.c',
  'dwarf/file.c',
  'dwarf/line_program.c',
  'dwarf/lines.c',
  'dwarf/names.c',
  'dwarf/ranges.c',
  'dwarf/split.c',
  'dwarf/unit.c',
  'elf_file.c',
  'module.c',
  'module_files.c',
  'packed.c',
  'paths.c',
  'perf_map.c',
  'range_index.c',
  'search.c',
  'source.c',
  'symbol_table.c',
  'symbols.c',
)

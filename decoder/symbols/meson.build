# libdwarf 20210528 has no pkg-config file. To choose a newer one, set PKG_CONFIG_PATH.
libdwarf = dependency('libdwarf', required: false, include_type: 'system')
if not libdwarf.found()
  libdwarf = cc.find_library('dwarf', has_headers: 'libdwarf/libdwarf.h')
endif
# Debian 13's pkg-config file names a folder of headers that does not exist.
if not cc.has_header('libdwarf.h', dependencies: libdwarf)
  cc.has_header('libdwarf/libdwarf.h', dependencies: libdwarf, required: true)
  libdwarf = declare_dependency(
    dependencies: libdwarf,
    compile_args: '-DHS_LIBDWARF_IN_SUBDIRECTORY',
  )
endif

# Fedora and openSUSE give libiberty's headers no folder.
libiberty = cc.find_library('iberty')
if not cc.has_header('libiberty/demangle.h')
  cc.has_header('demangle.h', required: true)
  libiberty = declare_dependency(dependencies: libiberty, compile_args: '-DHS_LIBIBERTY_AT_TOP')
endif

decoder_dependencies += [
  libdwarf,
  dependency('libelf'),
  dependency('liblzma'),
  libiberty,
  cc.find_library('dl', required: false),
]

decoder_sources += files(
  'aliases.c',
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

preload_sources = files(
  'base/assert.c',
  'base/critical_section.c',
  'base/descriptor.c',
  'base/glibc_threads.c',
  'base/libc.c',
  'base/lock.c',
  'base/log.c',
  'base/pages.c',
  'base/proc.c',
  'base/seccomp.c',
  'base/symbols.c',
  'base/sys.c',
  'base/wiped_on_fork.c',
  'hooks/api.c',
  'hooks/deepbind.c',
  'hooks/descriptors.c',
  'hooks/dlclose.c',
  'hooks/ending.c',
  'hooks/hook.c',
  'hooks/malloc.c',
  'hooks/mmap.c',
  'hooks/native.c',
  'hooks/new.c',
  'hooks/patched.c',
  'hooks/privileges.c',
  'hooks/signals.c',
  'hooks/system_calls.c',
  'hooks/threads.c',
  'hooks/unwind_tables.c',
  'interpreters/codes.c',
  'interpreters/cpython.c',
  'interpreters/cpython_layout.c',
  'interpreters/interpreters.c',
  'modules/crc_cache.c',
  'modules/loader.c',
  'modules/module_file.c',
  'modules/modules.c',
  'modules/nesting.c',
  'modules/next.c',
  'modules/redirect.c',
  'modules/tree_cache.c',
  'patch/patches.c',
  'patch/symbol_lists.c',
  'patch/trampoline_@0@.c'.format(host_machine.cpu_family()),
  'patch/x86_instruction.c',
  'process/areas.c',
  'process/attachment.c',
  'process/control.c',
  'process/ending.c',
  'process/environment.c',
  'process/memory.c',
  'process/proc_files.c',
  'process/process.c',
  'process/recorder.c',
  'process/residency.c',
  'process/sampled_set.c',
  'process/sandbox.c',
  'process/selection.c',
  'process/snapshots.c',
  'process/stale_pointers.c',
  'process/unrecorded_set.c',
  'record/clock.c',
  'record/compressors.c',
  'record/lane.c',
  'record/output.c',
  'record/ring_sink.c',
  'record/sinks.c',
  'record/trace.c',
  'snapshot/glibc_heaps.c',
  'snapshot/memory_reader.c',
  'snapshot/own_signal.c',
  'snapshot/regions.c',
  'snapshot/scan.c',
  'snapshot/searched_areas.c',
  'snapshot/sleep.c',
  'snapshot/thread_state.c',
  'snapshot/world.c',
  'snapshot/writer.c',
  'stack/bounds.c',
  'stack/cache.c',
  'stack/generated.c',
  'stack/merge.c',
  'stack/mixed.c',
  'stack/perf_map.c',
  'stack/rule.c',
  'stack/rule_cache.c',
  'stack/rule_table.c',
  'stack/unwinder.c',
  'stack/walk.c',
  'stack/walk_slowly.c',
  'start/attach.c',
  'start/early.c',
  'start/patching.c',
  'start/start.c',
)

# These take stacks, so the test build compiles them again.
stack_taking_sources = files(
  'process/call_site.c',
  'process/heap_events.c',
  'process/range_events.c',
)

# zstd and libdeflate are linked in and hidden, so that the program's own copies stay its own.
# Shared ones are no fallback: they would come before the versions that the program asks for.
linked_in = []
foreach name, package : {'zstd': zstd, 'deflate': deflate}
  # Beside the shared library first, so that the archive and the header are of one version.
  folder = package.get_variable(pkgconfig: 'libdir', default_value: '')
  archive = cc.find_library(name, static: true, required: false,
    dirs: folder.startswith('/') and not meson.is_cross_build() ? [folder] : [],
  )
  if not archive.found()
    error(('lib@0@.a is missing.\n' +
           '  libheapscribe.so links it statically, to leave a traced program its own lib@0@.\n' +
           '  Install the static package (often lib@0@-static), or build one with -fPIC and put\n' +
           '  its pkgconfig folder on PKG_CONFIG_PATH. See docs/install.md.').format(name))
  endif
  linked_in += [archive, package.partial_dependency(compile_args: true)]
endforeach

preload_build = {
  'include_directories': top,
  'dependencies': linked_in,
  'gnu_symbol_visibility': 'hidden',
  # The hooks count on tail calls, and cannot run under a sanitizer that hooks malloc itself.
  'override_options': ['optimization=2', 'b_sanitize=none', 'b_lto=false'],
}
preload_arguments = [
  '-fasynchronous-unwind-tables',
  '-ffunction-sections',
  '-fdata-sections',
  '-fno-plt',
  # Or the compiler may turn one hook's body into a call to another.
  '-fno-builtin-malloc',
  '-fno-builtin-calloc',
  '-fno-builtin-realloc',
  '-fno-builtin-free',
  # These would call into libc or libgcc.
  '-U_FORTIFY_SOURCE',
  host_machine.cpu_family() == 'aarch64' ? cc.get_supported_arguments('-mno-outline-atomics') : [],
]
preload_link_arguments = [
  '-nostartfiles',
  '-Wl,--exclude-libs,ALL',
  '-Wl,--gc-sections',
  '-Wl,-z,now',
  '-Wl,-z,nodelete',
]

if host_machine.cpu_family() == 'x86_64'
  preload_link_arguments += '-Wl,--version-script=' + meson.current_source_dir() / 'x86_64.map'
endif

preload_strings = static_library('strings', 'base/string.c',
  c_args: preload_arguments + ['-ffreestanding'],
  pic: true,
  kwargs: preload_build,
).extract_all_objects(recursive: false)

preload_library = shared_library('heapscribe', common_sources, preload_sources, stack_taking_sources,
  objects: preload_strings,
  c_args: preload_arguments,
  link_args: preload_link_arguments,
  install: true,
  kwargs: preload_build,
)
install_headers('include/heapscribe.h')

if build_tests
  subdir('debug')
endif

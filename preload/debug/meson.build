# The builds that tests run under, which check their invariants (base/assert.h).
debug_arguments = preload_arguments + ['-DHS_DEBUG']
debug_core = static_library('debug', common_sources, preload_sources,
  c_args: debug_arguments,
  pic: true,
  kwargs: preload_build,
).extract_all_objects(recursive: false)

shared_library('heapscribe', stack_taking_sources,
  objects: [debug_core, preload_strings],
  c_args: debug_arguments,
  link_args: preload_link_arguments,
  kwargs: preload_build,
)

shared_library('heapscribe-check', stack_taking_sources, '../../tests/check/stack_check.c',
  objects: [debug_core, preload_strings],
  c_args: debug_arguments + ['-DHS_CHECK_STACKS'],
  link_args: preload_link_arguments,
  kwargs: preload_build,
)

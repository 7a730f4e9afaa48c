# Each folder adds its files and the libraries that it needs.
decoder_sources = []
decoder_dependencies = [zstd, deflate, libm, dependency('threads')]

subdir('base')
subdir('trace')
subdir('interpreters')
subdir('symbols')
subdir('stacks')
subdir('replay')
subdir('analysis')
subdir('graph')
subdir('profile')
subdir('query')
subdir('output')

decoder_library = static_library('decoder', common_sources, decoder_sources,
  include_directories: top,
  dependencies: decoder_dependencies,
)
decoder = declare_dependency(
  link_with: decoder_library,
  include_directories: top,
  dependencies: decoder_dependencies,
)

subdir('cli')
heapscribe = executable('heapscribe', cli_sources,
  c_args: cli_arguments,
  dependencies: decoder,
  install: true,
)

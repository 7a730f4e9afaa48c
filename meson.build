project('heapscribe', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DHS_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
                             '-Wformat=2', '-Wno-format-nonliteral', '-Wundef'),
  language: 'c',
)

# Every #include is spelled from here, so a file's dependencies can be read off its first lines.
top = include_directories('.')

zstd = dependency('libzstd')
deflate = dependency('libdeflate')
libm = cc.find_library('m')

subdir('common')
subdir('preload')
subdir('decoder')
if get_option('tests')
  subdir('tests')
endif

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
# Older versions, such as Debian 11's, have no pkg-config file.
deflate = dependency('libdeflate', required: false)
if not deflate.found()
  deflate = declare_dependency(dependencies: cc.find_library('deflate', has_headers: 'libdeflate.h'))
endif
libm = cc.find_library('m')

tests = get_option('tests')
if get_option('decoder')
  cmocka = dependency(tests == 'false' ? '' : 'cmocka', required: tests == 'true')
  build_tests = cmocka.found()
else
  build_tests = tests == 'true'
endif

# Given two folders, prints the way from the first to the second, which holds when a prefix moves.
relative_path = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']

subdir('common')
subdir('preload')
if get_option('decoder')
  subdir('decoder')
  subdir('packaging')
  if build_tests
    subdir('tests')
  endif
endif

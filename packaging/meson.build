# What is installed beside the decoder, the library and the header.
datadir = get_option('datadir')

# In share/: there is nothing to link, so the file is the same for every architecture.
includedir_from_pcfiledir = run_command(relative_path,
  get_option('prefix') / datadir / 'pkgconfig',
  get_option('prefix') / get_option('includedir'),
  check: true,
).stdout().strip()
configure_file(
  input: 'heapscribe.pc.in',
  output: 'heapscribe.pc',
  configuration: {'includedir': includedir_from_pcfiledir, 'version': meson.project_version()},
  install_dir: datadir / 'pkgconfig',
)

# These ask the installed decoder what to offer, so nothing in them is generated.
install_data('completion/heapscribe.bash',
  rename: 'heapscribe',
  install_dir: datadir / 'bash-completion/completions',
)
zsh_folder = get_option('zsh_completion_dir')
install_data('completion/heapscribe.zsh',
  rename: '_heapscribe',
  install_dir: zsh_folder != '' ? zsh_folder : datadir / 'zsh/site-functions',
)

install_subdir('../docs', strip_directory: true, install_dir: datadir / 'doc/heapscribe')

install_man('man/heapscribe.h.3')
foreach function : ['mark', 'snapshot', 'pause', 'resume', 'pool_alloc', 'pool_free']
  install_symlink('heapscribe_@0@.3'.format(function),
    pointing_to: 'heapscribe.h.3',
    install_dir: get_option('mandir') / 'man3',
  )
endforeach

# The decoder writes its own page. Where a cross build cannot run it, a native one stands in.
page_writer = heapscribe
has_page_writer = meson.can_run_host_binaries()
if not has_page_writer
  page_writer = find_program('heapscribe', native: true, required: false,
    version: '==' + meson.project_version(),
  )
  has_page_writer = page_writer.found()
endif
if has_page_writer
  custom_target('heapscribe.1',
    output: 'heapscribe.1',
    command: [page_writer, '--man-page'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
else
  message('heapscribe.1 is left out: it takes an exe_wrapper, or a native heapscribe',
          meson.project_version(), 'on the PATH.')
endif

cli_sources = files(
  'arguments.c',
  'command.c',
  'completion.c',
  'diagnostics.c',
  'help.c',
  'library.c',
  'main.c',
  'man_page.c',
  'option.c',
  'run/child.c',
  'run/destination.c',
  'run/end_record.c',
  'run/environment.c',
  'run/keepers.c',
  'run/program.c',
  'run/runtimes.c',
  'screen.c',
  'serve/http.c',
  'serve/listen.c',
  'shared_options.c',
  'target.c',
)

if host_machine.cpu_family() == 'x86_64'
  foreach name : ['code', 'executable', 'filters', 'frames', 'inject', 'load', 'output', 'request',
                  'safe_moment', 'session', 'stop', 'tracee']
    cli_sources += files('attach/@0@.c'.format(name))
  endforeach
else
  cli_sources += files('attach/unsupported.c')
endif

# In the order of `heapscribe --help`.
commands = [
  'run',
  'attach',
  'report',
  'ledger',
  'timeline',
  'growth',
  'diff',
  'check',
  'leaks',
  'retainers',
  'image',
  'inspect',
  'map',
  'html',
  'events',
  'address',
  'modules',
  'export',
  'pack',
  'top',
  'ctl',
  'serve',
]
command_rows = ''
foreach name : commands
  cli_sources += files('commands/@0@.c'.format(name))
  command_rows += 'COMMAND(@0@)'.format(name)
endforeach

libdir_from_bindir = run_command(relative_path,
  get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()
cli_arguments = ['-DHS_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir)]
cli_arguments += '-DHS_COMMANDS=' + command_rows

cli_sources = files(
  'arguments.c',
  'command.c',
  'command_events.c',
  'command_modules.c',
  'command_pack.c',
  'command_report.c',
  'command_run.c',
  'context.c',
  'diagnostics.c',
  'help.c',
  'input.c',
  'library.c',
  'main.c',
  'option.c',
  'run/child.c',
  'run/destination.c',
  'run/environment.c',
  'run/epitaph.c',
  'run/program.c',
  'shared_options.c',
  'suggestion.c',
  'trace_paths.c',
  'trace_warnings.c',
)

# The way from the installed executable to the installed library, which holds when a prefix moves.
libdir_from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()
cli_arguments = ['-DHS_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir)]

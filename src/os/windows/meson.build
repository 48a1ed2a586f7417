sources += files(
  'audit.c',
  'files.c',
  'machine.c',
  'processes.c',
)

libraries += cc.find_library('version')
program_resources += import('windows').compile_resources('program.rc', depend_files: 'program.manifest')

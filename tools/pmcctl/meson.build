json_dep = dependency('json-c')

subdir('vendor')

pmcctl = executable('pmcctl',
  'arguments.c', 'cores.c', 'info.c', 'main.c', 'output.c',
  vendor_sources,
  include_directories: include_directories('../../include'),
  dependencies: [lib_dep, json_dep, dependency('smartcols'), vendor_deps],
  install: true,
)

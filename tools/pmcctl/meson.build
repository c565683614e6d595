json_dep = dependency('json-c')

subdir('vendor')
subdir('health')

pmcctl = executable('pmcctl',
  'arguments.c', 'cores.c', 'encode.c', 'info.c', 'list.c', 'main.c', 'output.c',
  vendor_sources, health_sources,
  dependencies: [client_dep, json_dep, dependency('smartcols'), vendor_deps],
  install: true,
)

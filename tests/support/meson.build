support_dep = declare_dependency(
  link_with: static_library('test-support', 'models.c', dependencies: lib_dep),
  include_directories: '.',
  dependencies: lib_dep,
)

if cmocka_dep.found()
  unit_dep = declare_dependency(
    link_with: static_library('unit', 'unit.c', dependencies: [support_dep, cmocka_dep]),
    dependencies: [support_dep, cmocka_dep, cc.find_library('m')],
  )
endif

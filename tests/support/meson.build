support_dep = declare_dependency(
  link_with: static_library('test-support', 'models.c', dependencies: lib_dep),
  include_directories: '.',
  dependencies: lib_dep,
)

lib_includes = include_directories('.')

lib_sources = files(
  'pmu/core.c', 'pmu/cpuid-dump.c', 'pmu/cpuid.c', 'pmu/error.c', 'pmu/event.c', 'pmu/formulas.c',
  'pmu/grammar.c', 'pmu/modifiers.c', 'pmu/names.c', 'pmu/perf-attr.c', 'pmu/placement.c',
  'pmu/plan.c', 'pmu/selection.c', 'pmu/text.c', 'pmu/topdown.c', 'pmu/uarch.c',
  'sys/cpus.c', 'sys/file.c', 'sys/host.c', 'sys/perf.c', 'sys/wire.c',
)

lib = static_library('pmcd-lib', lib_sources, include_directories: lib_includes, pic: true)
lib_dep = declare_dependency(link_with: lib, include_directories: lib_includes)

lib_includes = include_directories('.')

lib_sources = files(
  'pmu/core.c', 'pmu/cpuid-dump.c', 'pmu/cpuid.c', 'pmu/error.c', 'pmu/event.c', 'pmu/formulas.c',
  'pmu/grammar.c', 'pmu/modifiers.c', 'pmu/names.c', 'pmu/perf-attr.c', 'pmu/placement.c',
  'pmu/plan.c', 'pmu/selection.c', 'pmu/text.c', 'pmu/topdown.c', 'pmu/uarch.c',
  'sys/cpus.c', 'sys/files.c', 'sys/host.c', 'sys/perf.c', 'sys/wire.c',
)

# No LTO objects: they go into the installed static library.
lib = static_library('pmcd-lib', lib_sources, include_directories: lib_includes, pic: true,
                     override_options: ['b_lto=false'], c_args: cc.get_supported_arguments('-fno-lto'))
lib_dep = declare_dependency(link_with: lib, include_directories: lib_includes)

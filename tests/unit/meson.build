# One program for each subject.
unit_dep = declare_dependency(
  link_with: static_library('unit', 'unit.c', dependencies: [support_dep, cmocka_dep]),
  include_directories: '.',
  dependencies: [support_dep, cmocka_dep, cc.find_library('m')],
)

foreach name : ['core', 'cpuid-dump', 'cpus', 'file', 'grammar', 'placement', 'plan', 'selection',
                'text', 'topdown', 'wire']
  test(name, executable('test-' + name, name + '.c', dependencies: unit_dep), suite: 'unit')
endforeach

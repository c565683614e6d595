# One program for each subject.
foreach name : ['core', 'cpuid-dump', 'cpus', 'file', 'grammar', 'placement', 'plan', 'selection',
                'text', 'topdown', 'wire']
  test(name, executable('test-' + name, name + '.c', dependencies: unit_dep), suite: 'unit')
endforeach

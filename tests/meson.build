cmocka_dep = dependency('cmocka', required: get_option('tests'))

subdir('support')
subdir('sim')
if cmocka_dep.found()
  subdir('unit')
  subdir('fuzz')
  subdir('cli')
  subdir('hardware')
  subdir('bench')
  subdir('bench/load')
endif

# The library's readers, with an instruction that traps in place of rdpmc.
if is_x86
  test('readers',
       executable('test-readers', 'machine.c', 'readers.c', reader_sources,
                  c_args: '-DRDPMC=ud2', include_directories: '../../../client',
                  dependencies: [unit_dep, threads_dep]),
       suite: 'unit', timeout: 120)
endif

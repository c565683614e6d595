known_work = executable('known-work', '../lab/known-work.c')

subdir('commands')
subdir('library')
subdir('package')

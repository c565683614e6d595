# In the oldest standard that the header supports. The known loop is x86's.
if is_x86 and add_languages('cpp', required: false, native: false)
  executable('cpp-checks', 'main.cpp', 'sessions.cpp', 'scopes.cpp', 'profiles.cpp',
    cpp_args: ['-Wshadow', '-Wpedantic'],
    dependencies: libpmcclient_dep,
    override_options: ['cpp_std=c++11'],
  )
endif

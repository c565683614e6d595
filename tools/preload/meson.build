preload = shared_library('pmcd-preload', 'preload.c',
  dependencies: lib_dep,
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-z,now'],
  install: true,
  install_dir: private_libdir,
)

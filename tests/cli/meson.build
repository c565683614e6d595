foreach name : ['encode', 'event-dir', 'info', 'list']
  test('cli-' + name, find_program(meson.current_source_dir() / name),
    env: {'PMCCTL': pmcctl.full_path()},
    depends: pmcctl,
    protocol: 'tap',
    suite: 'cli',
    timeout: 120,
  )
endforeach

foreach name : ['completion', 'encode', 'event-dir', 'info', 'list', 'manual']
  test('cli-' + name, find_program(meson.current_source_dir() / name),
    env: {'PMCCTL': pmcctl.full_path()},
    depends: pmcctl,
    protocol: 'tap',
    suite: 'cli',
    timeout: 120,
  )
endforeach

# Replays each target's corpus. tests/fuzz/run does the fuzzing.
replay_lib = static_library('replay', 'fuzz.c', 'replay.c', dependencies: support_dep)

foreach line : import('fs').read('targets').strip().split('\n')
  if line.startswith('#')
    continue
  endif
  name = line.split()[0]
  sources = []
  foreach word : line.split()
    sources += word == name ? name + '.c' : meson.project_source_root() / word
  endforeach
  test('replay-' + name,
       executable('replay-' + name, sources, link_whole: replay_lib, dependencies: support_dep,
                  include_directories: '../..'),
       args: meson.current_source_dir() / 'corpus' / name, suite: 'unit')
endforeach

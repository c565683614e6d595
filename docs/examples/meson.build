# tests/cross builds the portable ones too.
portable_examples = ['thread-cycles.c', 'get-cycles.c']
pinned_examples = ['two-events.c', 'percentiles.c']
if add_languages('cpp', required: false, native: false)
  portable_examples += 'measure.cpp'
  pinned_examples += 'scoped-totals.cpp'
endif

foreach source : portable_examples + pinned_examples
  executable(source.split('.')[0], source, dependencies: libpmcclient_dep)
endforeach
configure_file(input: 'instruction-gate', output: 'instruction-gate', copy: true)

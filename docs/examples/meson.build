examples = ['two-events.c', 'percentiles.c', 'thread-cycles.c', 'get-cycles.c']
if add_languages('cpp', required: false, native: false)
  examples += ['scoped-totals.cpp', 'measure.cpp']
endif

foreach source : examples
  executable(source.split('.')[0], source, dependencies: libpmcclient_dep)
endforeach

measure_sources = files('following.c', 'live.c', 'measurement.c', 'on-cpu.c',
                        'sample.c', 'schedule.c', 'summary.c', 'tree.c')

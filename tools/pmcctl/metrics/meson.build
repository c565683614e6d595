metrics_sources = files('asked.c', 'counts.c', 'measured.c', 'metrics.c', 'nodes-report.c',
                        'nodes.c', 'report.c', 'saved-csv.c', 'saved.c', 'set.c')
metrics_deps = [cc.find_library('csv', has_headers: 'csv.h')]

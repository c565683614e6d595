health_sources = files('access.c', 'census.c', 'counting.c', 'doctor.c',
                       'finding.c', 'hogs.c', 'loops.c', 'machine.c', 'occupants.c',
                       'selftest.c', 'survey.c', 'trial.c')

subdir('pmcctl')
subdir('preload')

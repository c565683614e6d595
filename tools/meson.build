subdir('pmcctl')

install_data('pmcctl.bash', rename: 'pmcctl',
             install_dir: get_option('datadir') / 'bash-completion/completions')

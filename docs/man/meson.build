scdoc = find_program('scdoc', native: true, required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

foreach page : ['pmcctl.1', 'libpmcclient.3', 'pmcd.conf.5', 'pmcd.8']
  custom_target(page,
    input: configure_file(input: page + '.scd', output: page + '.scd',
                          configuration: {'unit': unit_name, 'config': config_path}),
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
meson.add_install_script('install-links', files('../../client/libpmcclient.map'),
                         prefix / get_option('mandir'))

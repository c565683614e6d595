unit_values = {'unit': unit_name, 'sbindir': prefix / get_option('sbindir')}
units = []
foreach kind : ['service', 'socket']
  configure_file(input: 'pmcd.@0@.in'.format(kind), output: unit_name + '.' + kind,
                 configuration: unit_values)
  units += meson.current_build_dir() / unit_name + '.' + kind
endforeach

install_data('sysusers.conf', rename: 'pmcd.conf', install_dir: 'lib/sysusers.d')
if is_x86
  install_data('modules-load.conf', rename: 'pmcd.conf', install_dir: 'lib/modules-load.d')
endif
meson.add_install_script('install-units', units, prefix / 'lib/systemd/system',
                         meson.current_source_dir() / 'pmcd.conf', config_path)

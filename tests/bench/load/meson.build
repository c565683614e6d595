executable('load', 'load.c', dependencies: [rig_dep, libpmcclient_dep], build_by_default: false)

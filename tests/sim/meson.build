sim_lib = static_library('sim-state',
  'machine/kernel.c', 'machine/registers.c', 'machine/state.c', 'machine/workload.c',
  dependencies: support_dep,
)
sim_dep = declare_dependency(link_with: sim_lib, include_directories: '.', dependencies: support_dep)

wrapped = []
foreach name : ['calloc', 'getsockopt', 'peer_thread_check', 'status_page_open', 'undo_store_list',
                'undo_store_load', 'undo_store_remove', 'undo_store_save', 'write']
  wrapped += '-Wl,--wrap=' + name
endforeach

pmcd_sim = executable('pmcd-sim', 'machine/faults.c', 'machine/machine.c', 'machine/peers.c',
  link_whole: daemon_lib,
  link_args: wrapped,
  include_directories: daemon_includes,
  dependencies: [daemon_deps, sim_dep],
)

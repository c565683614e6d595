shared_module('miswire', 'miswire.c', name_prefix: '',
              dependencies: [lib_dep, cc.find_library('dl', required: false)])

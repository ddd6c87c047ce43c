examples = [
  executable('blocking', 'blocking.c', dependencies: isokex_dep),
  executable('poll_loop', 'poll_loop.c', dependencies: isokex_dep),
]
foreach name : ['echo_client', 'echo_server']
  examples += executable(name, name + '.c', 'channel.c', dependencies: [isokex_dep, sodium_dep])
endforeach

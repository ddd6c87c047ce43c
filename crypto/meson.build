subdir('params')
subdir('gen')
subdir('base')
subdir('field')
subdir('curve')
subdir('csidh')
subdir('sike')
subdir('mlkem')
if core_only
  subdir_done()
endif

subdir('suite')
subdir('ake')

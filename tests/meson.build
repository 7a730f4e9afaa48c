subdir('unit')
subdir('tools')
subdir('fuzz')

symbolize = executable('symbolize', 'symbolize.c', dependencies: decoder)

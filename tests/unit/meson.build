cmocka = dependency('cmocka')

foreach name : [
  'containers',
]
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [decoder, cmocka]))
endforeach

project('gate', 'c')

heapscribe = find_program('heapscribe')
churn = executable('churn', 'churn.c')

# The program must succeed, and then its trace must pass.
gate = '"$1" run -o churn.hst -- "$2" && "$1" check --max-peak 1M --max-allocations 100 churn.hst'
test('churn heap', find_program('sh'), args: ['-c', gate, 'sh', heapscribe.full_path(), churn])

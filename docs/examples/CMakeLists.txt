cmake_minimum_required(VERSION 3.18)
project(gate C)
enable_testing()

find_program(HEAPSCRIBE heapscribe REQUIRED)
add_executable(churn churn.c)

add_test(NAME record COMMAND ${HEAPSCRIBE} run -o churn.hst -- $<TARGET_FILE:churn>)
add_test(NAME heap COMMAND ${HEAPSCRIBE} check --max-peak 1M --max-allocations 100 churn.hst)
set_tests_properties(record PROPERTIES FIXTURES_SETUP trace)
set_tests_properties(heap PROPERTIES FIXTURES_REQUIRED trace)

warpsolve_add_test(cpu_tests
  SOURCES executor_test.cpp lanes_test.cpp layout_test.cpp matrix_test.cpp planner_test.cpp thread_pool_test.cpp
  LIBRARIES warpsolve_cpu)

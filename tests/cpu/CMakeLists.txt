warpsolve_add_test(cpu_tests
  SOURCES container_test.cpp executor_test.cpp huge_pages_test.cpp sharing_test.cpp layout_test.cpp matrix_test.cpp
          planner_test.cpp thread_pool_test.cpp
  LIBRARIES warpsolve_cpu warpsolve_io)

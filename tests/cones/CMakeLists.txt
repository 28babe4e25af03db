add_library(cones_suite OBJECT accuracy.cpp identities.cpp oracle.cpp pitfalls.cpp samples.cpp)
warpsolve_configure_test(cones_suite)
target_link_libraries(cones_suite PUBLIC warpsolve GTest::gtest)

warpsolve_add_test(cones_test SOURCES on_cpu.cpp plan_test.cpp LIBRARIES cones_suite warpsolve_cones)

if(WARPSOLVE_HAS_CUDA)
  add_executable(cones_gpu_test on_gpu.cpp ../gpu/main.cpp)
  warpsolve_configure_test(cones_gpu_test)
  target_link_libraries(cones_gpu_test PRIVATE cones_suite CUDA::cudart_static)
  add_test(NAME Gpu.Cones COMMAND cones_gpu_test --gtest_brief)
  set_tests_properties(Gpu.Cones PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endif()

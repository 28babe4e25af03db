# One suite, compiled for each memory. Both are held to the same oracles bit for bit, and so to each other.
set(suite dense.cpp neighbours.cpp segments.cpp stencils.cpp triplets.cpp)

add_library(assembly_oracles OBJECT oracles.cpp)
warpsolve_configure_test(assembly_oracles EIGEN)
target_compile_options(assembly_oracles PRIVATE -ffp-contract=off)
set_target_properties(assembly_oracles PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
target_link_libraries(assembly_oracles PUBLIC warpsolve PRIVATE Eigen3::Eigen)

# The work is in the library.
warpsolve_add_test(assembly_test UNOPTIMISED SOURCES ${suite} mismatches.cpp on_cpu.cpp LIBRARIES assembly_oracles)

warpsolve_refuses(HOST_ARRAY_ON_DEVICE "error[^\n]*DeviceAssembler takes DeviceSpans")
warpsolve_refuses(CONST_SOURCE_ZEROED "error[^\n]*output operand must not be const")
warpsolve_refuses(PACKED_OF_OTHER_TYPE "error[^\n]*differs from the solver's")
warpsolve_refuses(TEMPORARY_BUFFERS "error[^\n]*must outlive their Segments")

add_test(NAME Manual.QuotesTheDeblurExample
         COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.cmake)

if(WARPSOLVE_HAS_CUDA)
  add_executable(assembly_gpu_test ${suite} on_gpu.cpp on_gpu_kernels.cu ../gpu/main.cpp)
  warpsolve_configure_test(assembly_gpu_test UNOPTIMISED)
  target_compile_definitions(assembly_gpu_test PRIVATE WARPSOLVE_TEST_ON_DEVICE)
  target_link_libraries(assembly_gpu_test PRIVATE assembly_oracles GTest::gtest CUDA::cudart_static)
  add_test(NAME Gpu.Assembly COMMAND assembly_gpu_test --gtest_brief)
  set_tests_properties(Gpu.Assembly PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
  if(WARPSOLVE_BUILD_APPS)
    add_test(NAME Gpu.DeblurExample COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:deblur>
                                            -P ${CMAKE_CURRENT_SOURCE_DIR}/example_test.cmake)
    set_tests_properties(Gpu.DeblurExample PROPERTIES SKIP_REGULAR_EXPRESSION "needs a GPU" RESOURCE_LOCK gpu)
  endif()
endif()

add_executable(test_gpu
  entries.cpp main.cpp memory.cpp operands.cpp row_blocks.cu sharing.cpp sparse_product.cpp sweeps.cpp
  ../conformance/on_gpu.cpp)
warpsolve_configure_test(test_gpu EIGEN)
target_link_libraries(test_gpu PRIVATE warpsolve_conformance warpsolve_cuda CUDA::cusparse)
foreach(suite Conformance Amg Imaging Inverses Differential Published PublishedInDouble Operands Memory RowBlocks Entries NewValues
              SharedProducts Sharing SparseProduct Sweeps Choices)
  add_test(NAME Gpu.${suite} COMMAND test_gpu --gtest_brief --gtest_filter=*${suite}.*:${suite}/*)
  set_tests_properties(Gpu.${suite} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endforeach()

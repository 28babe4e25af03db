add_library(warpsolve_core STATIC core/canonical.cpp core/thread_pool.cpp)
warpsolve_configure(warpsolve_core)
target_include_directories(warpsolve_core PUBLIC core/include)
target_link_libraries(warpsolve_core PUBLIC Threads::Threads fmt::fmt)

add_subdirectory(cpu)
if(WARPSOLVE_HAS_CUDA)
  add_subdirectory(cuda)
endif()

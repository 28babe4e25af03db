add_library(warpsolve_cpu STATIC layout.cpp processor.cpp)
warpsolve_configure(warpsolve_cpu)
target_link_libraries(warpsolve_cpu PUBLIC warpsolve_core)

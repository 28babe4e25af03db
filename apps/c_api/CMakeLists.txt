add_library(warpsolve_c STATIC arrays.cpp assembly.cpp boundary.cpp cones.cpp options.cpp solver.cpp summary.cpp)
warpsolve_configure(warpsolve_c)
target_include_directories(warpsolve_c PUBLIC include)
target_link_libraries(warpsolve_c PUBLIC warpsolve)

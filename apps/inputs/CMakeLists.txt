add_library(warpsolve_inputs STATIC cone_sizes.cpp images.cpp settings.cpp solve_inputs.cpp)
warpsolve_configure(warpsolve_inputs)
target_link_libraries(warpsolve_inputs PUBLIC warpsolve warpsolve_report)

add_library(warpsolve_plan STATIC bitmap_shape.cpp plan.cpp prediction.cpp resident_shape.cpp sharing.cpp)
warpsolve_configure(warpsolve_plan)
target_link_libraries(warpsolve_plan PUBLIC warpsolve_core)

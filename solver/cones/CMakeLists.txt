target_sources(warpsolve PRIVATE cones.cpp engine.cpp)
target_link_libraries(warpsolve PRIVATE warpsolve_cones)

find_package(nlohmann_json REQUIRED)

add_library(warpsolve_report STATIC
  convergence_plot.cpp history.cpp json.cpp matrix_report.cpp objective.cpp solve_report.cpp sparsity_plot.cpp svg.cpp text.cpp)
warpsolve_configure(warpsolve_report)
target_link_libraries(warpsolve_report PUBLIC warpsolve PRIVATE nlohmann_json::nlohmann_json)

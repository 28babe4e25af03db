set(WARPSOLVE_SERVICE AUTO CACHE STRING "Build `warpsolve serve`: ON, OFF, or AUTO for wherever Boost's headers are found")
if(WARPSOLVE_SERVICE STREQUAL "AUTO")
  find_package(Boost 1.74 CONFIG QUIET)
elseif(WARPSOLVE_SERVICE)
  find_package(Boost 1.74 CONFIG REQUIRED)
endif()

if(NOT WARPSOLVE_SERVICE OR NOT Boost_FOUND)
  message(STATUS "warpsolve: building without the service")
  add_library(warpsolve_service STATIC absent.cpp)
  warpsolve_configure(warpsolve_service)
  target_link_libraries(warpsolve_service PUBLIC warpsolve_inputs)
  return()
endif()

find_package(nlohmann_json REQUIRED)
add_library(warpsolve_service STATIC
  access.cpp api.cpp batch.cpp connection.cpp json_body.cpp metrics.cpp openapi.cpp refusal.cpp registry.cpp
  scheduler.cpp server.cpp solve_call.cpp store.cpp target.cpp workers.cpp)
warpsolve_configure(warpsolve_service)
target_link_libraries(warpsolve_service PUBLIC warpsolve_inputs PRIVATE Boost::headers nlohmann_json::nlohmann_json)
# These run no faster for more, and compile much faster so.
set_source_files_properties(connection.cpp server.cpp PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(openapi.cpp refusal.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_subdirectory(load)
if(WARPSOLVE_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Asio has fences, which the sanitizer ignores. That can only add false alarms.
  target_compile_options(warpsolve_service PRIVATE -Wno-tsan)
  target_compile_options(warpsolve-load PRIVATE -Wno-tsan)
endif()

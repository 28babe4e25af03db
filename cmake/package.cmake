# What users link and install: one shared library, which carries the CUDA runtime and so needs no nvcc.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(public_folders kernels/core/include io/include solver/include apps/c_api/include)
list(TRANSFORM public_folders PREPEND ${PROJECT_SOURCE_DIR}/)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)

add_library(warpsolve_shared SHARED $<TARGET_OBJECTS:warpsolve_c>)
add_library(warpsolve::warpsolve ALIAS warpsolve_shared)
warpsolve_configure(warpsolve_shared)
target_compile_features(warpsolve_shared INTERFACE cxx_std_20)
target_include_directories(warpsolve_shared INTERFACE "$<BUILD_INTERFACE:${public_folders}>")
target_link_libraries(warpsolve_shared PRIVATE
  -Wl,--whole-archive warpsolve warpsolve_io warpsolve_verify -Wl,--no-whole-archive)
target_link_options(warpsolve_shared PRIVATE LINKER:--version-script=${exports},-Bsymbolic-functions,-z,defs)
# The C++ structures may grow in a minor release.
set_target_properties(warpsolve_shared PROPERTIES
  OUTPUT_NAME warpsolve EXPORT_NAME warpsolve LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH_USE_LINK_PATH ON
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

install(TARGETS warpsolve_shared EXPORT warpsolve INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(folder IN LISTS public_folders)
  install(DIRECTORY ${folder}/ TYPE INCLUDE)
endforeach()
if(TARGET warpsolve_cli)
  set_target_properties(warpsolve_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS warpsolve_cli)
endif()
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/warpsolve)
install(EXPORT warpsolve NAMESPACE warpsolve:: FILE warpsolveConfig.cmake DESTINATION ${config_folder})
write_basic_package_version_file(warpsolveConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/warpsolveConfigVersion.cmake DESTINATION ${config_folder})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/warpsolve.pc.in warpsolve.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/warpsolve.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()

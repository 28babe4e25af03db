find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(warpsolve_python STABLE_ABI NB_SUPPRESS_WARNINGS assembly.cpp cones.cpp module.cpp solver.cpp)
warpsolve_configure(warpsolve_python)
target_link_libraries(warpsolve_python PRIVATE warpsolve_c)
# Another module in the process may bring a CUDA runtime of its own.
target_link_options(warpsolve_python PRIVATE LINKER:--exclude-libs,ALL)

# With package/ on PYTHONPATH, the build folder serves as an installation.
set(package ${PROJECT_BINARY_DIR}/package/warpsolve)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/warpsolve warpsolve/*.py)
foreach(source IN LISTS sources)
  configure_file(warpsolve/${source} ${package}/${source} COPYONLY)
endforeach()
# Where pip puts cuSPARSE and cuBLAS. PyTorch and CuPy use those copies, and a process can load only one.
set(pips_libraries cu${CUDAToolkit_VERSION_MAJOR} cusparse cublas)
list(TRANSFORM pips_libraries REPLACE ".+" "$ORIGIN/../nvidia/\\0/lib")
set_target_properties(warpsolve_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH "${pips_libraries}"
                      INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  # auditwheel moves the program to a folder beside the package.
  set_target_properties(warpsolve_cli PROPERTIES INSTALL_RPATH "${pips_libraries}")
  install(TARGETS warpsolve_python LIBRARY DESTINATION warpsolve COMPONENT wheel)
  install(TARGETS warpsolve_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()

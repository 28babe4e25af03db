# Gives one of the project's own targets its language level, warnings and sanitizers.
function(warpsolve_configure target)
  set(warnings -Wall -Wextra -Wshadow)
  set(nvcc_flags --expt-relaxed-constexpr --extended-lambda -Xcompiler=-Wall,-Wextra)
  if(WARPSOLVE_WERROR)
    list(APPEND warnings -Werror)
    list(APPEND nvcc_flags --Werror=all-warnings -Xcompiler=-Werror)
  endif()
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF
                                             CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE WARPSOLVE_HAS_CUDA=$<BOOL:${WARPSOLVE_HAS_CUDA}>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags}>")
  # A parent project that chose no build type would otherwise get unoptimised kernels.
  target_compile_options(${target} BEFORE PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")
  if(WARPSOLVE_SANITIZE)
    set(sanitize -fsanitize=${WARPSOLVE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${sanitize}>")
    target_link_options(${target} PUBLIC -fsanitize=${WARPSOLVE_SANITIZE})
  endif()
endfunction()

#include "kernels/cpu/simd.hpp"

#include <array>

#include "kernels/core/errors.hpp"

namespace warpsolve::detail::cpu {

namespace {

std::vector<Simd> supported_levels() {
  std::vector<Simd> levels{Simd::portable};
#ifdef __x86_64__
  __builtin_cpu_init();  // A solver may be made before main().
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return levels;
  levels.push_back(Simd::avx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    levels.push_back(Simd::avx512);
  }
#endif
  return levels;
}

}  // namespace

std::vector<Simd> simd_levels() {
#ifdef WARPSOLVE_ONLY_SIMD
  if (supported_levels().back() < Simd::WARPSOLVE_ONLY_SIMD)
    refuse("this build needs {}, which this processor lacks: build without WARPSOLVE_NATIVE",
           to_string(Simd::WARPSOLVE_ONLY_SIMD));
  return {Simd::WARPSOLVE_ONLY_SIMD};
#else
  return supported_levels();
#endif
}

std::string_view to_string(Simd simd) {
  constexpr std::array<std::string_view, 3> names{"portable SIMD", "AVX2", "AVX-512"};
  return names.at(static_cast<std::size_t>(simd));
}

}  // namespace warpsolve::detail::cpu

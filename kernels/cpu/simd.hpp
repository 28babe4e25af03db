// Choosing vector instructions at run time. A kernel is written once, for a vector width in bytes, and is
// compiled for each instruction set by being inlined into a function with that target.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

/// Marks everything that a kernel calls: a function that stayed out of line would lose the target.
#define WARPSOLVE_INLINE __attribute__((always_inline))

/// Promises that no iteration of the next loop reads what another writes.
#ifdef __clang__
#define WARPSOLVE_INDEPENDENT_ITERATIONS
#else
#define WARPSOLVE_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace warpsolve::detail::cpu {

enum class Simd : std::uint8_t {
  portable,  ///< 16 bytes: SSE2, or Neon on Arm.
  avx2,
  avx512,
};

/// What this processor can run, from the narrowest to the widest. A native build has only one of them.
std::vector<Simd> simd_levels();
std::string_view to_string(Simd simd);

#ifdef __x86_64__
template <class Kernel>
[[gnu::target("avx2,fma"), gnu::flatten]] auto run_avx2(const Kernel& kernel) {
  return kernel.template operator()<32>();
}

template <class Kernel>
[[gnu::target("avx2,fma,avx512f,avx512vl,avx512dq,avx512bw"), gnu::flatten]] auto run_avx512(
    const Kernel& kernel) {
  return kernel.template operator()<64>();
}
#endif

/// Calls kernel<Bytes>(), where Bytes is the width of a vector of `simd`, or `MostBytes` if that is less.
template <int MostBytes = 64, class Kernel>
auto run_with([[maybe_unused]] Simd simd, const Kernel& kernel) {
#if defined(__x86_64__) && defined(WARPSOLVE_ONLY_SIMD)
  if constexpr (Simd::WARPSOLVE_ONLY_SIMD == Simd::portable) {
    return kernel.template operator()<16>();
  } else if constexpr (Simd::WARPSOLVE_ONLY_SIMD == Simd::avx512 && MostBytes >= 64) {
    return run_avx512(kernel);
  } else {
    return run_avx2(kernel);
  }
#else
#ifdef __x86_64__
  if constexpr (MostBytes >= 64) {
    if (simd == Simd::avx512) return run_avx512(kernel);
  }
  if (simd != Simd::portable) return run_avx2(kernel);
#endif
  return kernel.template operator()<16>();
#endif
}

}  // namespace warpsolve::detail::cpu

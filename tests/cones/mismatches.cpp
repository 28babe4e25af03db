// Programs that must not compile. CMakeLists.txt chooses the case, and checks the compiler's message.
#include <complex>
#include <warpsolve/cones.hpp>

void use(warpsolve::Cones<double>& cones, const std::vector<double>& x, std::vector<double>& gradient) {
  cones.barrier(x, {.gradient = gradient});
#ifdef CASE_FLOAT_POINT
  cones.barrier(std::vector<float>(3));
#elif defined(CASE_FLOAT_GRADIENT)
  cones.barrier(x, {.gradient = warpsolve::DeviceSpan<float>()});
#elif defined(CASE_CONST_GRADIENT)
  cones.gradient(gradient, x);
#elif defined(CASE_COMPLEX_CONES)
  (void)warpsolve::Cones<std::complex<double>>::uniform(1, 3);
#endif
}

// Compiled for each method, which WARPSOLVE_METHOD names, in two halves that build side by side.
#include "kernels/cuda/executor.cuh"
#include "solver/engines/program_on.hpp"
#include WARPSOLVE_METHOD_FILE

namespace warpsolve::detail {

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<Program> program_of<Method::WARPSOLVE_METHOD>(cuda::Matrix<T>&, const Recipe&);
#if WARPSOLVE_COMPLEX
WARPSOLVE_INSTANTIATE(Complex<float>)
WARPSOLVE_INSTANTIATE(Complex<double>)
#else
WARPSOLVE_INSTANTIATE(float)
WARPSOLVE_INSTANTIATE(double)
#endif

}  // namespace warpsolve::detail
